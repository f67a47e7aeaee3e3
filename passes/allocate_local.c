/* Fits a kernel's own arrays into the target's local and private memory, and moves the rest to global
 * scratch, with a slice for each group or item. Needs: physical groups. */
#include "passes/passes.h"

#include "ir/linear.h"
#include "passes/memory.h"

enum { PRIVATE_BUDGET = 2048, ALIGNMENT = 64 };

static struct vars overflowing(struct context *cx, const struct target *target, const struct kernel *kernel)
{
    int64_t room[] = {[MEMORY_LOCAL] = target->local_bytes, [MEMORY_PRIVATE] = PRIVATE_BUDGET};
    struct vars left_over = {0};
    EACH (var, array, kernel->arrays) {
        int64_t bytes = round_up(array_bytes(array), ALIGNMENT);
        if (bytes <= room[array->memory])
            room[array->memory] -= bytes;
        else
            PUSH(cx, left_over, array);
    }
    return left_over;
}

bool needs_scratch(struct context *cx, const struct target *target, const struct kernel *kernel)
{
    return overflowing(cx, target, kernel).count;
}

struct move {
    const struct var *array;
    struct var *scratch;
    struct expr *slice; /* where this group's or item's elements start */
};

static struct expr *in_slice(struct context *cx, const struct move *move, struct expr *offset)
{
    return simplify(cx, make_binary(cx, OP_ADD, move->slice, offset));
}

static struct expr *move_load(struct rewriter *rewriter, struct expr *e)
{
    const struct move *move = rewriter->data;
    if (e->kind != EXPR_LOAD || e->var != move->scratch)
        return e;
    struct expr **args = arena_copy(rewriter->cx, e->args.at, (size_t)e->args.count, sizeof *args);
    args[LOAD_OFFSET] = in_slice(rewriter->cx, move, args[LOAD_OFFSET]);
    return remake_expr(rewriter->cx, e, args);
}

static struct var *move_to_scratch(struct context *cx, struct kernel *kernel, const struct var *array)
{
    struct vars owners = {(struct var *[]){kernel->group_id, kernel->item_id},
                          array->memory == MEMORY_LOCAL ? 1 : 2};
    struct shape shape = shape_of_axes(cx, owners);
    struct exprs first = make_vars(cx, owners);
    PUSH(cx, shape, round_up(shape_elements(array->shape), ALIGNMENT / scalar_bytes(array->type)));
    PUSH(cx, first, make_index(cx, 0));
    struct var *scratch = new_array(cx, array->name, array->type, shape);
    struct move move = {array, scratch, flat_offset(cx, shape, first)};

    struct rewriter rewriter = new_rewriter(cx);
    rewriter.visit = move_load;
    rewriter.data = &move;
    bind_array(&rewriter, array, scratch);
    kernel->body = rewrite_steps(&rewriter, kernel->body);
    struct steps all = all_steps(cx, kernel->body);
    EACH (step, step, all)
        if (step->var == scratch)
            step->args.at[STORE_OFFSET] = in_slice(cx, &move, step->args.at[STORE_OFFSET]);
    return scratch;
}

void pass_allocate_local(struct compilation *c, struct kernel *kernel)
{
    struct vars left_over = overflowing(c->cx, &c->options.target, kernel);
    EACH (var, array, left_over)
        kernel->arrays.at[vars_find(kernel->arrays, array)] = move_to_scratch(c->cx, kernel, array);
}
