/* Fits a kernel's own arrays into the target's local and private memory, and moves the rest to global
 * scratch, with a slice for each group or item. Local arrays of one type that are never live together share
 * their memory. Needs: physical groups. */
#include "passes/passes.h"

#include "ir/linear.h"
#include "passes/kernel/allocate_local.h"

enum { PRIVATE_BUDGET = 2048, ALIGNMENT = 64 };

/* From the first step that needs an array's contents to the last, counting steps in the order of the text. */
struct life {
    struct interval steps;
    bool used;
};

/* Memory that arrays take in turn. */
struct slot {
    struct vars tenants;
    int64_t elements;
    bool overflows;
};

struct slots {
    LIST_OF(struct slot *);
};

struct liveness {
    struct context *cx;
    struct table lives;
    struct {
        LIST_OF(struct interval);
    } loops; /* inner ones first */
    int64_t now;
};

static void note_use(struct liveness *l, const struct var *array)
{
    struct life *life = table_get(&l->lives, array);
    if (life)
        *life = (struct life){{life->used ? life->steps.lo : l->now, l->now}, true};
}

static void trace_uses(struct liveness *l, struct steps steps)
{
    EACH (step, step, steps) {
        int64_t start = ++l->now;
        if (step->var)
            note_use(l, step->var);
        EACH (expr, arg, step->args)
            EACH (var, var, arg->uses)
                note_use(l, var);
        trace_uses(l, step->body);
        trace_uses(l, step->otherwise);
        if (step->kind == STEP_LOOP || step->kind == STEP_WHILE)
            PUSH(l->cx, l->loops, (struct interval){start, l->now});
    }
}

static bool overlap(struct interval a, struct interval b)
{
    return a.lo <= b.hi && b.lo <= a.hi;
}

/* An array that is used both inside a loop and outside it is live throughout the loop. */
static struct table lives_of(struct context *cx, const struct kernel *kernel)
{
    struct liveness l = {cx, {cx}};
    EACH (var, array, kernel->arrays)
        table_put(&l.lives, array, NEW(cx, struct life));
    trace_uses(&l, kernel->body);
    EACH (var, array, kernel->arrays) {
        struct interval *life = &((struct life *)table_get(&l.lives, array))->steps;
        for (int i = 0; i < l.loops.count; i++)
            if (overlap(*life, l.loops.at[i]) && !interval_within(*life, l.loops.at[i]))
                *life =
                    (struct interval){min64(life->lo, l.loops.at[i].lo), max64(life->hi, l.loops.at[i].hi)};
    }
    return l.lives;
}

static int64_t aligned_bytes(enum scalar type, int64_t elements)
{
    return round_up(elements * scalar_bytes(type), ALIGNMENT);
}

/* Private arrays stay apart, so that the driver can keep them in registers. */
static bool can_take(const struct slot *slot, const struct table *lives, const struct var *array)
{
    const struct life *life = table_get(lives, array);
    EACH (var, tenant, slot->tenants)
        if (tenant->type != array->type || tenant->memory != MEMORY_LOCAL || array->memory != MEMORY_LOCAL ||
            overlap(life->steps, ((const struct life *)table_get(lives, tenant))->steps))
            return false;
    return !slot->overflows;
}

static int64_t growth_for(const struct slot *slot, const struct var *array)
{
    int64_t elements = max64(slot->elements, shape_elements(array->shape));
    return aligned_bytes(array->type, elements) - aligned_bytes(array->type, slot->elements);
}

static struct slots assign_slots(struct context *cx, const struct target *target, const struct kernel *kernel)
{
    int64_t room[] = {[MEMORY_LOCAL] = target->local_bytes, [MEMORY_PRIVATE] = PRIVATE_BUDGET};
    struct table lives = lives_of(cx, kernel);
    struct slots slots = {0};
    EACH (var, array, kernel->arrays) {
        if (!((const struct life *)table_get(&lives, array))->used)
            continue;
        struct slot *best = NEW(cx, struct slot);
        EACH (slot, slot, slots)
            if (can_take(slot, &lives, array) && growth_for(slot, array) < growth_for(best, array) &&
                growth_for(slot, array) <= room[array->memory])
                best = slot;
        if (!best->tenants.count)
            PUSH(cx, slots, best);
        best->overflows = growth_for(best, array) > room[array->memory];
        room[array->memory] -= best->overflows ? 0 : growth_for(best, array);
        best->elements = max64(best->elements, shape_elements(array->shape));
        PUSH(cx, best->tenants, array);
    }
    return slots;
}

int64_t scratch_bytes_per_group(struct context *cx, const struct target *target, const struct kernel *kernel)
{
    struct slots slots = assign_slots(cx, target, kernel);
    int64_t bytes = 0;
    EACH (slot, slot, slots) {
        const struct var *array = slot->tenants.at[0];
        if (slot->overflows)
            bytes += aligned_bytes(array->type, slot->elements) *
                     (array->memory == MEMORY_LOCAL ? 1 : kernel->group_size);
    }
    return bytes;
}

static struct expr *in_slice(struct context *cx, struct expr *slice, struct expr *offset)
{
    return simplify(cx, make_binary(cx, OP_ADD, slice, offset));
}

/* The rewriter's data is a table: for each scratch array, where this group's or item's elements start. */
static struct expr *move_load(struct rewriter *rewriter, struct expr *e)
{
    struct expr *slice = e->kind == EXPR_LOAD ? table_get(rewriter->data, e->var) : NULL;
    if (!slice)
        return e;
    struct expr **args = arena_copy(rewriter->cx, e->args.at, (size_t)e->args.count, sizeof *args);
    args[LOAD_OFFSET] = in_slice(rewriter->cx, slice, args[LOAD_OFFSET]);
    return remake_expr(rewriter->cx, e, args);
}

/* An atomic's offset counts words, and a slice starts at a whole one. */
static void move_write(struct context *cx, struct expr *slice, struct step *step)
{
    if (step->kind == STEP_ATOMIC) {
        int element = scalar_bytes(step->var->type);
        int word = scalar_bytes(step->args.at[ATOMIC_VALUE]->type);
        slice = element > word ? make_binary_int(cx, OP_MUL, slice, element / word)
                               : make_binary_int(cx, OP_DIV, slice, word / element);
    }
    step->args.at[0] = in_slice(cx, slice, step->args.at[0]);
}

static struct var *scratch_for(struct kernel *kernel, const struct var *array, struct table *slices)
{
    struct context *cx = slices->cx;
    struct vars owners = {(struct var *[]){kernel->group_id, kernel->item_id},
                          array->memory == MEMORY_LOCAL ? 1 : 2};
    struct shape shape = shape_of_axes(cx, owners);
    struct exprs first = make_vars(cx, owners);
    PUSH(cx, shape, round_up(shape_elements(array->shape), ALIGNMENT / scalar_bytes(array->type)));
    PUSH(cx, first, make_index(cx, 0));
    struct var *scratch = new_array(cx, array->name, array->type, shape);
    table_put(slices, scratch, flat_offset(cx, shape, first));
    if (array->memory == MEMORY_LOCAL)
        PUSH(cx, kernel->group_scratch, scratch);
    return scratch;
}

static struct var *merge_tenants(struct context *cx, const struct slot *slot)
{
    struct var *merged = copy_var(cx, slot->tenants.at[0]);
    merged->shape = (struct shape){0};
    PUSH(cx, merged->shape, slot->elements);
    return merged;
}

void pass_allocate_local(struct compilation *c, struct kernel *kernel)
{
    struct context *cx = c->cx;
    struct slots slots = assign_slots(cx, &c->options.target, kernel);
    struct table slices = {cx};
    struct rewriter rewriter = new_visitor(cx, move_load, &slices);
    kernel->arrays = (struct vars){0};
    EACH (slot, slot, slots) {
        struct var *array = slot->tenants.count > 1 ? merge_tenants(cx, slot) : slot->tenants.at[0];
        array = slot->overflows ? scratch_for(kernel, array, &slices) : array;
        PUSH(cx, kernel->arrays, array);
        EACH (var, tenant, slot->tenants)
            if (tenant != array)
                bind_array(&rewriter, tenant, array);
    }
    if (rewriter.arrays.count)
        kernel->body = rewrite_steps(&rewriter, kernel->body);
    struct steps all = all_steps(cx, kernel->body);
    EACH (step, step, all)
        if (step->var && table_get(&slices, step->var))
            move_write(cx, table_get(&slices, step->var), step);
}
