/* On a GPU a store costs the same whatever its width, up to 128 bits. So two in a row that write side by
 * side, under one guard, become one. On a CPU, stores of single lanes are joined by transposing.
 * Needs: vectors. */
#include "passes/passes.h"

#include "ir/alignment.h"
#include "passes/rewrite/transpose_stores.h"

static bool can_join(struct context *cx, const struct step *first, const struct step *second)
{
    if (first->kind != STEP_STORE || second->kind != STEP_STORE || first->var != second->var ||
        first->var->memory == MEMORY_PRIVATE || first->var->type == TYPE_BOOL)
        return false;
    struct expr *const *a = first->args.at;
    struct expr *const *b = second->args.at;
    int lanes = a[STORE_VALUE]->lanes;
    int64_t places[2];
    return lanes > 1 && lanes == b[STORE_VALUE]->lanes && a[STORE_GUARD] == b[STORE_GUARD] &&
           is_index_math(a[STORE_OFFSET]) && is_index_math(a[STORE_GUARD]) &&
           !expr_uses(b[STORE_VALUE], first->var) &&
           split_constant(cx, a[STORE_OFFSET], &places[0]) ==
               split_constant(cx, b[STORE_OFFSET], &places[1]) &&
           places[1] == places[0] + lanes &&
           alignment_of(cx, first->var, a[STORE_OFFSET], GPU_LOAD_BYTES) >=
               2 * lanes * scalar_bytes(first->var->type);
}

static struct steps join_in(struct context *cx, struct steps steps)
{
    struct steps out = {0};
    EACH (step, step, steps) {
        step->body = join_in(cx, step->body);
        step->otherwise = join_in(cx, step->otherwise);
        PUSH(cx, out, step);
        while (out.count > 1 && can_join(cx, out.at[out.count - 2], out.at[out.count - 1])) {
            struct expr *second = out.at[--out.count]->args.at[STORE_VALUE];
            struct step **first = &out.at[out.count - 1];
            struct expr *const *args = (*first)->args.at;
            struct expr *both =
                make_concat(cx, (struct exprs){(struct expr *[]){args[STORE_VALUE], second}, 2});
            *first = store_step(cx, (*first)->var, args[STORE_OFFSET], both, args[STORE_GUARD]);
        }
    }
    return out;
}

static struct steps transpose_in(struct context *cx, struct steps steps)
{
    EACH (step, step, steps) {
        step->body = transpose_in(cx, step->body);
        step->otherwise = transpose_in(cx, step->otherwise);
    }
    return transpose_stores(cx, steps);
}

void pass_join_stores(struct compilation *c, struct kernel *kernel)
{
    if (c->options.target.machine->computes_in_lanes)
        kernel->body = transpose_in(c->cx, kernel->body);
    else if (!c->options.target.computes_on_vectors)
        kernel->body = join_in(c->cx, kernel->body);
}
