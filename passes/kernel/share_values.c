/* Computes each value once. A load or an operation that is used again gets a register, for as long as
 * nothing that it reads is written; that is how overlapping windows share their loads. An index that needs
 * more than a sum is computed outside every loop that it does not depend on.
 * Gives: expressions that can be written out as trees. */
#include "passes/passes.h"

#include "ir/linear.h"

/* Drivers limit the nesting of parentheses. */
enum { DEEPEST_TREE = 24, DEEPEST_GUARD = 12 };

struct block {
    struct steps steps;
    struct block *outer;
    int depth;
    bool open;
    bool runs_once; /* as a rule, so what is taken out of it only holds a register for longer */
};

/* A register that holds an expression's value. */
struct holder {
    struct expr *value;
    const struct block *block;
    int64_t since;
};

struct sharer {
    struct context *cx;
    struct block *block;
    struct table references; /* of each expression, within the current block */
    struct table holders;
    struct table homes;   /* the block in which an index is defined */
    struct table written; /* when a register or array last changed */
    int64_t now;
    bool keeps_guards; /* and padding in place, where `walk-pointers` can see that a loop keeps them */
};

static void count_references(struct table *references, struct exprs exprs)
{
    EACH (expr, e, exprs)
        if (table_visit(references, e))
            count_references(references, e->args);
}

static void note_write(struct sharer *s, const struct var *var)
{
    table_add(&s->written, var, ++s->now - table_number(&s->written, var));
}

static struct expr *held_value(const struct sharer *s, const struct expr *e)
{
    const struct holder *holder = table_get(&s->holders, e);
    if (!holder || !holder->block->open)
        return NULL;
    EACH (var, var, e->uses)
        if (table_number(&s->written, var) > holder->since)
            return NULL;
    return holder->value;
}

static struct block *outermost_home(const struct sharer *s, const struct expr *e)
{
    struct block *home = s->block;
    while (home->outer && !home->runs_once)
        home = home->outer;
    EACH (var, var, e->uses) {
        struct block *defined = table_get(&s->homes, var);
        home = defined && defined->depth > home->depth ? defined : home;
    }
    return home;
}

/* Sums stay in place, where the driver's compiler folds them into addresses. */
static bool is_index_sum(const struct expr *e)
{
    bool scaled = is_op(e, OP_MUL) && e->args.at[1]->kind == EXPR_CONST;
    return e->type == TYPE_I32 && e->lanes == 1 && !e->wraps && is_index_math(e) && e->depth < DEEPEST_TREE &&
           (scaled || is_op(e, OP_ADD) || is_op(e, OP_SUB) || is_op(e, OP_NEG));
}

static struct expr *hold(struct sharer *s, struct block *block, const struct expr *e, struct expr *value)
{
    struct var *var = declare_register(s->cx, &block->steps, "t", value);
    var->range = e->range;
    var->never_nan = value->kind == EXPR_LOAD && is_never_nan(value);
    table_put(&s->homes, var, block);
    struct holder holder = {make_var(s->cx, var), block, s->now};
    table_put(&s->holders, e, arena_copy(s->cx, &holder, 1, sizeof holder));
    return holder.value;
}

static bool is_plain_remainder(const struct expr *e)
{
    if (!is_op(e, OP_MOD) || e->type != TYPE_I32 || e->lanes > 1 || e->args.at[1]->kind != EXPR_CONST)
        return false;
    int64_t divisor = e->args.at[1]->value.i;
    return e->args.at[0]->range.lo >= 0 && divisor > 0 && (divisor & (divisor - 1));
}

/* As the rows of `redirect-padding` are. */
static bool is_plain_literal(const struct expr *e)
{
    return e->kind == EXPR_LOAD && e->var->kind == VAR_LITERAL && e->args.count == 1 &&
           e->depth < DEEPEST_GUARD;
}

static struct expr *share(struct sharer *s, struct expr *e);

/* The quotient is usually wanted too. Left to find the pair itself, LLVM adds a `freeze`, at which Oclgrind's
 * check for uninitialised values gives up. */
static struct expr *from_quotient(struct sharer *s, const struct expr *remainder, struct expr *number)
{
    struct context *cx = s->cx;
    struct expr *divisor = remainder->args.at[1];
    struct expr *quotient = share(s, make_binary(cx, OP_DIV, remainder->args.at[0], divisor));
    return make_binary(cx, OP_SUB, number, make_binary(cx, OP_MUL, quotient, divisor));
}

static struct expr *share(struct sharer *s, struct expr *e)
{
    struct expr *value = e->args.count ? held_value(s, e) : e;
    if (value)
        return value;
    struct expr pattern = *e;
    pattern.simplified = NULL;
    pattern.args = (struct exprs){0};
    for (int i = 0; i < e->args.count; i++) {
        bool stays =
            s->keeps_guards && i == LOAD_FALLBACK && e->kind == EXPR_LOAD && is_plain_literal(e->args.at[i]);
        PUSH(s->cx, pattern.args, stays ? e->args.at[i] : share(s, e->args.at[i]));
    }
    value = intern_expr(s->cx, pattern);
    if (is_index_sum(e) || (!e->uses.count && value->depth < DEEPEST_TREE))
        return value;
    if (is_index_math(e) && is_plain_remainder(e))
        value = from_quotient(s, e, value->args.at[0]);
    if (is_index_math(e) && e->type == TYPE_I32)
        return hold(s, outermost_home(s, value), e, value);
    if (s->keeps_guards && is_index_math(e) && e->type == TYPE_BOOL && value->depth < DEEPEST_GUARD)
        return value;
    bool reused = table_number(&s->references, e) > 1;
    return reused || value->depth >= DEEPEST_TREE ? hold(s, s->block, e, value) : value;
}

static struct steps share_block(struct sharer *s, struct steps steps, const struct var *counter);

static void share_step(struct sharer *s, const struct step *step)
{
    struct context *cx = s->cx;
    struct step *shared = arena_copy(cx, step, 1, sizeof *step);
    shared->args = (struct exprs){0};
    EACH (expr, arg, step->args)
        PUSH(cx, shared->args, share(s, arg));
    if (step->kind == STEP_LOOP || step->kind == STEP_WHILE) {
        /* What one round writes is stale at the start of the next. */
        struct vars written = written_by(cx, step->body);
        EACH (var, var, written)
            note_write(s, var);
    }
    shared->body = share_block(s, step->body, step->kind == STEP_LOOP ? step->var : NULL);
    shared->otherwise = share_block(s, step->otherwise, NULL);
    PUSH(cx, s->block->steps, shared);
    if (step->kind == STEP_DECLARE)
        table_put(&s->homes, step->var, s->block);
    if (step->var)
        note_write(s, step->var);
    if (step->old)
        note_write(s, step->old);
}

static struct steps share_block(struct sharer *s, struct steps steps, const struct var *counter)
{
    if (!steps.count)
        return steps;
    struct block *block = NEW(s->cx, struct block);
    *block = (struct block){.outer = s->block, .depth = s->block ? s->block->depth + 1 : 0, .open = true};
    block->runs_once = s->keeps_guards && counter && counter->role == ROLE_ITEM;
    struct table outer_references = s->references;
    s->block = block;
    s->references = (struct table){s->cx};
    if (counter)
        table_put(&s->homes, counter, block);
    EACH (step, step, steps)
        count_references(&s->references, step->args);
    EACH (step, step, steps)
        share_step(s, step);
    block->open = false;
    s->block = block->outer;
    s->references = outer_references;
    return block->steps;
}

void pass_share_values(struct compilation *c, struct kernel *kernel)
{
    struct context *cx = c->cx;
    struct sharer sharer = {
        cx, NULL, {cx}, {cx}, {cx}, {cx}, .keeps_guards = !c->options.target.machine->optimises_loops};
    kernel->body = share_block(&sharer, kernel->body, NULL);
}
