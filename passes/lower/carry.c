/* What a loop does around its body: it copies arrays into those that it carries, and into its results. */
#include "passes/lower/lower.h"

#include "ir/linear.h"
#include "ir/loop.h"
#include "passes/rewrite/split.h"

/* One segment of a loop. */
struct segment {
    struct lowering *l;
    struct rewriter *rewriter;
    enum level level;
};

/* Into the part of `whole` that the point of `axes` has. Without `part`, it fills that with zeros. */
static void store_part(struct segment s, struct var *whole, struct vars axes, struct var *part,
                       struct steps *out)
{
    struct context *cx = s.l->cx;
    int64_t elements = shape_elements(whole->shape) / point_count(axes);
    int lanes = arithmetic_lanes(s.l->target, whole->type, elements);
    struct var *piece =
        new_axis(cx, "piece", ceil_div(elements, lanes), s.level == LEVEL_GROUP ? ROLE_ITEM : ROLE_SERIAL);
    struct expr *at = simplify(cx, make_binary(cx, OP_ADD, piece_start(cx, piece, lanes, elements),
                                               make_var(cx, new_axis(cx, "lane", lanes, ROLE_VECTOR))));
    struct expr *first =
        make_binary_int(cx, OP_MUL, rewrite_expr(s.rewriter, point_number(cx, axes)), elements);
    struct expr *value = part ? make_load(cx, rewrite_array(s.rewriter, part), 1, at, NULL, NULL)
                              : make_int(cx, whole->type, 0);
    struct step *store = store_step(cx, rewrite_array(s.rewriter, whole),
                                    simplify(cx, make_binary(cx, OP_ADD, first, at)), value, NULL);
    PUSH(cx, *out, loop_step(cx, piece, one_step(cx, store)));
}

void start_carried(struct lowering *l, const struct stmt *loop, const struct point *point, enum level level,
                   struct steps *out)
{
    for (int i = 0; i < loop->carried.count; i++) {
        struct var *array = copy_var(l->cx, loop->carried.at[i]);
        bool is_local = level == LEVEL_GROUP || given_array(loop, i)->memory == MEMORY_LOCAL;
        array->memory = is_local ? MEMORY_LOCAL : MEMORY_PRIVATE;
        bind_array(point->rewriter, loop->carried.at[i], array);
        PUSH(l->cx, l->kernel->arrays, array);
        store_part((struct segment){l, point->rewriter, level}, loop->carried.at[i], (struct vars){0},
                   first_array(loop, i), out);
    }
}

/* The condition goes through a register, so that a barrier parts its read from the step that changes it. */
static struct steps under_condition(struct segment s, const struct stmt *loop, struct steps step)
{
    struct context *cx = s.l->cx;
    struct steps skipped = {0};
    struct steps steps = {0};
    for (int i = loop->carried.count; i < loop->results.count; i++)
        store_part(s, loop->results.at[i], stmt_space(cx, loop), NULL, &skipped);
    struct var *runs =
        declare_register(cx, &steps, "runs", rewrite_expr(s.rewriter, make_scalar_read(cx, loop->condition)));
    PUSH(cx, steps, if_step(cx, make_var(cx, runs), step, skipped));
    return steps;
}

void repeat_step(struct lowering *l, const struct stmt *loop, const struct point *point, enum level level,
                 struct steps step, struct steps *out)
{
    struct context *cx = l->cx;
    struct segment s = {l, point->rewriter, level};
    for (int i = 0; i < loop->results.count; i++)
        if (i < loop->carried.count)
            store_part(s, loop->carried.at[i], (struct vars){0}, given_array(loop, i), &step);
        else
            store_part(s, loop->results.at[i], stmt_space(cx, loop), given_array(loop, i), &step);
    PUSH(cx, *out,
         loop_step(cx, loop->folded.at[0], loop->condition ? under_condition(s, loop, step) : step));
    for (int i = 0; i < loop->carried.count; i++)
        store_part(s, loop->results.at[i], loop->axes, loop->carried.at[i], out);
}
