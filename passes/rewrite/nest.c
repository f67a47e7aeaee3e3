#include "passes/rewrite/nest.h"

#include "ir/linear.h"
#include "ir/rewrite.h"
#include "passes/rewrite/slices.h"

#include <stdlib.h>

/* The part of an index that moves with the inner axes, as a sum of them. It looks through a remainder or
 * a clamp, so wrapped and repeated borders are unfolded into the tile just as padding is. */
static bool moving_part(struct context *cx, struct expr *index, struct vars inner, struct linear *part)
{
    struct linear sum = linear_of(cx, index);
    for (int i = 0; i < sum.count; i++) {
        struct expr *atom = sum.at[i].atom;
        if (!expr_uses_any(atom, inner))
            continue;
        if (atom->kind == EXPR_VAR) {
            linear_add(cx, part, atom, sum.at[i].scale);
            continue;
        }
        EACH (expr, arg, atom->args)
            if (arg->type == TYPE_I32 && expr_uses_any(arg, inner))
                return !part->count && moving_part(cx, arg, inner, part);
        return false;
    }
    return true;
}

/* Divides out a common stride, and returns the position of a term with a scale of 1 or -1, or -1. */
static int find_pivot(struct linear *part)
{
    int64_t stride = 0;
    int pivot = -1;
    for (int i = 0; i < part->count; i++)
        stride = gcd(stride, part->at[i].scale);
    for (int i = 0; stride && i < part->count; i++) {
        part->at[i].scale /= stride;
        if (llabs(part->at[i].scale) == 1)
            pivot = i;
    }
    return pivot;
}

/* Gives the tile an axis that stands for `part`, and solves for one inner axis in terms of it. */
static bool add_dimension(struct context *cx, struct linear part, struct vars *axes, struct exprs *position,
                          struct expr **producer)
{
    int pivot = find_pivot(&part);
    struct expr *moving = linear_expr(cx, part);
    if (pivot < 0 || moving->wraps || moving->range.hi - moving->range.lo >= MAX_ELEMENTS)
        return false;
    struct term term = part.at[pivot];
    if (!expr_uses(*producer, term.atom->var))
        return true;
    struct var *axis =
        new_axis(cx, term.atom->var->name, moving->range.hi - moving->range.lo + 1, ROLE_SERIAL);
    struct expr *within = simplify(cx, make_binary_int(cx, OP_SUB, moving, moving->range.lo));
    struct linear solved = {0};
    linear_add(cx, &solved, term.atom, 1);
    linear_add(cx, &solved, make_var(cx, axis), term.scale);
    linear_add(cx, &solved, within, -term.scale);
    *producer = substitute(cx, *producer, term.atom->var, linear_expr(cx, solved));
    PUSH(cx, *axes, axis);
    PUSH(cx, *position, within);
    return true;
}

bool plan_nesting(struct context *cx, struct expr *producer, struct exprs indices, struct vars inner,
                  struct nesting *nesting)
{
    struct vars axes = {0};
    struct exprs position = {0};
    struct expr *value = producer;
    EACH (expr, index, indices) {
        struct linear part = {0};
        if (!moving_part(cx, index, inner, &part) ||
            (part.count && !add_dimension(cx, part, &axes, &position, &value)))
            return false;
    }
    if (!axes.count || expr_uses_any(value, inner) || point_count(axes) > MAX_ELEMENTS)
        return false;
    nesting->tile = new_map(cx, "tile", axes, (struct stmts){0}, one_expr(cx, value));
    nesting->replaced = producer;
    nesting->replacement = read_results(cx, nesting->tile, position).at[0];
    return true;
}

struct nesting tabulate(struct context *cx, const char *name, struct expr *producer, struct expr *value,
                        struct vars axes)
{
    struct rewriter cloner = new_rewriter(cx);
    struct vars own = clone_axes(&cloner, axes);
    EACH (var, axis, own)
        axis->role = ROLE_SERIAL;
    struct stmt *map = new_map(cx, name, own, (struct stmts){0}, one_expr(cx, rewrite_expr(&cloner, value)));
    return (struct nesting){map, producer, read_results(cx, map, make_vars(cx, axes)).at[0]};
}

void apply_nesting(struct context *cx, struct stmt *stmt, const struct nesting *nesting)
{
    struct rewriter rewriter = new_rewriter(cx);
    bind_expr(&rewriter, nesting->replaced, nesting->replacement);
    rewrite_stmt(&rewriter, stmt);
    /* The tile comes as early as what it reads allows. */
    struct vars read = free_vars(cx, nesting->tile);
    int first_after = stmt->body.count;
    while (first_after && !vars_has(read, stmt->body.at[first_after - 1]->results.at[0]))
        first_after--;
    struct stmts body = {0};
    stmts_append(cx, &body, (struct stmts){stmt->body.at, first_after});
    PUSH(cx, body, nesting->tile);
    stmts_append(cx, &body, (struct stmts){stmt->body.at + first_after, stmt->body.count - first_after});
    stmt->body = body;
}

/* A member's map over its region, which starts at `origin`. */
struct slice {
    struct exprs origin;
    struct shape shape;
    struct var *array;
};

static struct expr *read_slice(struct rewriter *rewriter, struct expr *e)
{
    struct context *cx = rewriter->cx;
    const struct slice *slice = e->kind == EXPR_READ ? table_get(rewriter->data, e->var) : NULL;
    if (!slice)
        return e;
    return make_read(cx, slice->array, shift_indices(cx, read_indices(e), slice->origin, -1),
                     read_fallback(e));
}

static struct expr *moving_origin(struct context *cx, const struct member *member,
                                  struct expr *const *origins, struct interval region)
{
    struct linear first = {.constant = INT64_MAX};
    for (int r = 0; r < member->reaches.count; r++)
        first.constant = min64(first.constant, member->reaches.at[r].offsets.lo);
    linear_add(cx, &first, origins[member->reaches.at[0].reader], member->reaches.at[0].scale);
    return simplify(cx, make_clamp(cx, linear_expr(cx, first), make_index(cx, 0),
                                   make_index(cx, cut_extent(member) - 1 - region.hi)));
}

static void narrow_slices(struct context *cx, struct stage_cut cut, struct expr *start, int count,
                          struct slice *slices)
{
    bool is_fixed = start->kind == EXPR_CONST;
    struct interval regions[MOST_MEMBERS];
    struct expr *origins[MOST_MEMBERS];
    find_regions(cut.stage, count, start->range.lo, cut.step, is_fixed, regions);
    for (int i = 0; i < count; i++) {
        const struct member *member = &cut.stage->members[i];
        if (member->dim == UNCUT)
            continue;
        origins[i] = !i         ? start
                     : is_fixed ? make_index(cx, regions[i].lo)
                                : moving_origin(cx, member, origins, regions[i]);
        slices[i].origin.at[member->dim] = origins[i];
        slices[i].shape.at[member->dim] = regions[i].hi - regions[i].lo + 1;
    }
}

struct stmts nest_stage(struct context *cx, struct stage_cuts cuts, struct exprs starts, int count)
{
    const struct member *members = cuts.at[0].stage->members;
    struct slice *slices = NEW_ARRAY(cx, struct slice, count);
    for (int i = 0; i < count; i++)
        slices[i] = (struct slice){zero_indices(cx, members[i].map->axes.count),
                                   shape_of_axes(cx, members[i].map->axes)};
    for (int c = 0; c < cuts.count; c++)
        narrow_slices(cx, cuts.at[c], starts.at[c], count, slices);
    struct table sliced = {cx};
    struct stmts maps = {0};
    for (int i = count - 1; i >= 0; i--) {
        struct rewriter rewriter = new_simplifying_visitor(cx, read_slice, &sliced);
        struct stmt *map = slice_box(&rewriter, members[i].map, slices[i].origin, slices[i].shape);
        slices[i].array = map->results.at[0];
        table_put(&sliced, members[i].map->results.at[0], &slices[i]);
        PUSH(cx, maps, map);
    }
    return maps;
}

/* What all the pieces of member `i` come to, where the member itself has `whole`. Strips are all alike. */
static int64_t sum_over_pieces(struct stage_cut cut, int i, bool are_alike, int64_t whole)
{
    int64_t sum = 0;
    for (int64_t piece = 0; piece < (are_alike ? 1 : piece_count(cut)); piece++) {
        struct interval regions[MOST_MEMBERS];
        find_regions(cut.stage, i + 1, piece * cut.step, cut.step, !are_alike, regions);
        sum = saturating_add(sum, share_of(&cut.stage->members[i], regions[i], whole));
    }
    return saturating_mul(sum, are_alike ? piece_count(cut) : 1);
}

void record_stage(const struct layers *layers, struct stage_cuts cuts, int count, enum execution execution)
{
    for (int i = 0; i < count; i++) {
        const struct member *member = &cuts.at[0].stage->members[i];
        struct layer_record *layer = layer_of(layers, member->map);
        int64_t macs = member->macs;
        int64_t pieces = 1;
        for (int c = 0; c < cuts.count; c++) {
            macs = sum_over_pieces(cuts.at[c], i, execution == EXECUTION_STRIPS, macs);
            pieces *= piece_count(cuts.at[c]);
        }
        int64_t recomputed = layer->recomputed_macs + max64(0, macs - member->macs);
        *layer =
            (struct layer_record){layer->result, layer->source, layer->macs, recomputed, i > 0,
                                  execution,     count,         member->dim, pieces,     cuts.at[0].step};
    }
}
