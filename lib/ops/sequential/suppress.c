#include "lib/ops/sequential/suppress.h"

#include "lib/ops/activation.h"
#include "lib/ops/pointwise.h"
#include "lib/ops/sequential/steps.h"

#include <float.h>
#include <math.h>

enum { SIDES = 4, DIMENSIONS = 2 };

struct suppressor {
    struct context *cx;
    struct suppression rule;
    struct open_loop loop;
    struct var *sides;    /* [pictures, SIDES, N]: the lower ones, then the upper */
    struct expr *dropped; /* the score of a box that is out */
};

/* Each side of all the boxes lies together, to be read as vectors. */
static struct var *sides_of(const struct layer *layer, struct var *boxes)
{
    struct context *cx = layer->cx;
    struct grid p = GRID(layer, boxes->shape.at[0], SIDES, boxes->shape.at[1]);
    struct expr *dimension = make_binary_int(cx, OP_MOD, p.at[1], DIMENSIONS);
    struct expr *a = ELEMENT(cx, boxes, p.at[0], p.at[2], dimension);
    struct expr *b = ELEMENT(cx, boxes, p.at[0], p.at[2], make_binary_int(cx, OP_ADD, dimension, DIMENSIONS));
    struct expr *is_lower = make_binary(cx, OP_EQ, p.at[1], dimension);
    return add_map(layer, p.axes,
                   make_select(cx, is_lower, make_binary(cx, OP_MIN, a, b), make_binary(cx, OP_MAX, a, b)));
}

static struct expr *side_of(const struct suppressor *s, struct expr *box, int side)
{
    return ELEMENT(s->cx, s->sides, s->loop.segment[0], make_index(s->cx, side), box);
}

/* Of a box with itself, that is its area. */
static struct expr *common_area(const struct suppressor *s, struct expr *a, struct expr *b)
{
    struct context *cx = s->cx;
    struct expr *lengths[DIMENSIONS];
    for (int d = 0; d < DIMENSIONS; d++) {
        struct expr *lower = side_of(s, a, d);
        struct expr *upper = side_of(s, a, DIMENSIONS + d);
        if (a != b) {
            lower = make_binary(cx, OP_MAX, lower, side_of(s, b, d));
            upper = make_binary(cx, OP_MIN, upper, side_of(s, b, DIMENSIONS + d));
        }
        lengths[d] = with_number(cx, OP_MAX, make_binary(cx, OP_SUB, upper, lower), 0);
    }
    return make_binary(cx, OP_MUL, lengths[0], lengths[1]);
}

static struct expr *overlap_of(const struct suppressor *s, struct expr *a, struct expr *b)
{
    struct context *cx = s->cx;
    struct expr *common = common_area(s, a, b);
    struct expr *both = make_binary(cx, OP_ADD, common_area(s, a, a), common_area(s, b, b));
    /* Two boxes without area give a NaN, which `max` drops. */
    return with_number(cx, OP_MAX, make_binary(cx, OP_DIV, common, make_binary(cx, OP_SUB, both, common)), 0);
}

static struct expr *is_eligible(const struct suppressor *s, struct expr *score)
{
    return make_binary(s->cx, s->rule.keeps_equal_score ? OP_GE : OP_GT, score, s->rule.least_score);
}

static struct var *first_scores(const struct suppressor *s)
{
    struct context *cx = s->cx;
    struct grid p = GRID(s->loop.inside, s->sides->shape.at[2]);
    struct expr *score = ELEMENT(cx, s->rule.scores, s->loop.segment[0], s->loop.segment[1], p.at[0]);
    return add_map(
        s->loop.inside, p.axes,
        make_select(cx, is_eligible(s, score), with_number(cx, OP_MAX, score, -FLT_MAX), s->dropped));
}

static struct expr *softened(const struct suppressor *s, struct expr *score, struct expr *overlap)
{
    struct context *cx = s->cx;
    struct expr *sigma = s->rule.softness;
    struct expr *rate = make_binary(cx, OP_DIV, make_float(cx, TYPE_F32, -0.5), sigma);
    struct expr *exponent = make_binary(cx, OP_MUL, make_binary(cx, OP_MUL, rate, overlap), overlap);
    struct expr *lowered = make_binary(cx, OP_MUL, score, make_unary(cx, OP_EXP, exponent));
    return make_select(cx, with_number(cx, OP_GT, sigma, 0),
                       make_select(cx, is_eligible(s, lowered), lowered, s->dropped), score);
}

static struct var *scores_after(const struct suppressor *s, struct var *scores, struct expr *best)
{
    struct context *cx = s->cx;
    struct grid p = grid_over(s->loop.inside, scores->shape);
    struct expr *overlap = overlap_of(s, p.at[0], best);
    struct expr *drops =
        make_binary(cx, OP_OR, make_binary(cx, OP_EQ, p.at[0], best),
                    make_binary(cx, s->rule.drops_equal_overlap ? OP_GE : OP_GT, overlap, s->rule.overlap));
    struct expr *score = ELEMENT(cx, scores, p.at[0]);
    return add_map(
        s->loop.inside, p.axes,
        make_select(cx, drops, s->dropped, s->rule.softness ? softened(s, score, overlap) : score));
}

static struct expr *first_with_score(const struct suppressor *s, struct var *scores, struct expr *score)
{
    struct context *cx = s->cx;
    struct grid p = grid_over(s->loop.inside, scores->shape);
    struct expr *last = make_index(cx, scores->shape.at[0] - 1);
    struct expr *has_it = make_binary(cx, OP_EQ, ELEMENT(cx, scores, p.at[0]), score);
    struct expr *first =
        add_fold(cx, &s->loop.inside->program->body, OP_MIN, p.axes, make_select(cx, has_it, p.at[0], last));
    return make_clamp(cx, first, make_index(cx, 0), last);
}

static struct var *scalar_in_step(const struct suppressor *s, struct expr *value)
{
    return add_map(s->loop.inside, (struct vars){0}, value);
}

/* What a step starts from: the scores, the best of them, and whether that is of a box that is still in. */
static struct vars standing(const struct suppressor *s, struct var *scores)
{
    struct context *cx = s->cx;
    struct grid p = grid_over(s->loop.inside, scores->shape);
    struct expr *best =
        add_fold(cx, &s->loop.inside->program->body, OP_MAX, p.axes, ELEMENT(cx, scores, p.at[0]));
    struct vars arrays = one_var(cx, scores);
    PUSH(cx, arrays, scalar_in_step(s, best));
    PUSH(cx, arrays, scalar_in_step(s, make_binary(cx, OP_GT, best, s->dropped)));
    return arrays;
}

/* A step that does not run gives zeros, so the boxes count from 1. */
static struct survivors take_best_boxes(const struct suppressor *s)
{
    struct context *cx = s->cx;
    struct vars first = standing(s, first_scores(s));
    struct var *scores = carry(s->loop, first.at[0]);
    struct var *score = carry(s->loop, first.at[1]);
    s->loop.stmt->condition = carry(s->loop, first.at[2]);
    struct expr *best = first_with_score(s, scores, make_scalar_read(cx, score));
    struct vars given = standing(s, scores_after(s, scores, best));
    PUSH(cx, given, scalar_in_step(s, make_binary_int(cx, OP_ADD, best, 1)));
    PUSH(cx, given, score);
    struct vars results = end_loop(s->loop, given);
    return (struct survivors){results.at[first.count], results.at[first.count + 1]};
}

struct survivors build_suppression(const struct layer *layer, struct suppression suppression)
{
    struct context *cx = layer->cx;
    require_rank(layer, suppression.scores, 3, 3);
    struct shape shape = suppression.scores->shape;
    require_result_shape(layer, shape);
    require_shape(layer, "boxes", suppression.boxes, SHAPE(cx, shape.at[0], shape.at[2], SIDES));
    require_result_shape(layer, SHAPE(cx, shape.at[0], shape.at[1], suppression.most));
    struct suppressor s = {cx, suppression, begin_loop(layer, shape_slice(shape, 0, 2), suppression.most),
                           sides_of(layer, suppression.boxes), make_float(cx, TYPE_F32, -INFINITY)};
    struct survivors survivors = take_best_boxes(&s);
    struct point point = begin_point(layer, ARRAYS(survivors.boxes));
    survivors.boxes = end_point(layer, point, make_binary_int(cx, OP_SUB, point.operands[0], 1));
    return survivors;
}

struct var *count_survivors(const struct layer *layer, struct var *boxes)
{
    struct context *cx = layer->cx;
    struct point point = begin_point(layer, ARRAYS(boxes));
    struct expr *survives = make_convert(cx, TYPE_I32, make_binary_int(cx, OP_GE, point.operands[0], 0));
    struct stmts body = {0};
    struct expr *count = add_fold(cx, &body, OP_ADD, point.axes, survives);
    return add_nest(layer, (struct vars){0}, body, count);
}

struct var *build_corners(const struct layer *layer, struct var *boxes)
{
    struct context *cx = layer->cx;
    struct vars axes = result_axes(layer, boxes->shape);
    struct exprs at = make_vars(cx, axes);
    struct expr *side = at.at[at.count - 1];
    struct expr *dimension = at.at[at.count - 1] = make_binary_int(cx, OP_MOD, side, DIMENSIONS);
    struct expr *centre = make_read(cx, boxes, at, NULL);
    at.at[at.count - 1] = make_binary_int(cx, OP_ADD, dimension, DIMENSIONS);
    struct expr *half = with_number(cx, OP_MUL, make_read(cx, boxes, at, NULL), 0.5);
    return add_map(layer, axes,
                   make_select(cx, make_binary(cx, OP_EQ, side, dimension),
                               make_binary(cx, OP_SUB, centre, half), make_binary(cx, OP_ADD, centre, half)));
}
