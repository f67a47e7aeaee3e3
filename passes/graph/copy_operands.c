/* Where no group can keep a tile of it, a much used operand that the inner loop would have to test or convert
 * at each step is prepared once, by a launch of its own. So the first layer of a network reads a padded
 * picture. Other layers need no copy, since their inner loop runs along channels, which no border cuts; see
 * `redirect-padding`. Runs before `align-axes`, which can then merge the axes that the padding kept apart. */
#include "passes/passes.h"

#include "ir/linear.h"
#include "passes/analysis/access.h"
#include "passes/analysis/halves.h"
#include "passes/rewrite/nest.h"

static bool has_cut_words(const struct site *site, const struct access *access)
{
    struct vars folded = site->stmt->folded;
    return dot_width_of(site->stmt) > 1 && expr_uses(access->guard, folded.at[folded.count - 1]);
}

static bool has_clear_run(const struct target *target, const struct site *site, const struct access *access)
{
    int width = dot_width_of(site->stmt);
    if (has_cut_words(site, access))
        return false;
    EACH (var, axis, site->loops)
        if (stride_of(access, axis) == width &&
            extent_of(axis) * width >= target->machine->clear_run_points && !expr_uses(access->guard, axis))
            return true;
    return false;
}

static bool is_worth_copying(const struct target *target, const struct survey *survey,
                             const struct access *access)
{
    const struct site *site = survey->hottest;
    if (!access->operand || access->array->constant || !is_index_math(access->offset))
        return false;
    /* A dot product loads a whole word at once, unless a border may cut it. */
    int64_t executions = saturating_mul(executions_of(survey, site),
                                        has_cut_words(site, access) ? dot_width_of(site->stmt) : 1);
    bool is_plain = before_widening(access->operand) == access->read &&
                    (is_value(access->guard, 1) || has_clear_run(target, site, access));
    return !is_plain && copy_pays(target, COST_COMPUTED_USE, executions, whole_footprint(access), 1);
}

/* The bytes of a dot product's word come to lie side by side, whatever the caller's layout. */
static void gather_words(struct context *cx, const struct stmt *sum, struct nesting *nesting)
{
    struct exprs indices = {0};
    struct vars axes = {0};
    for (int is_word = 0; is_word < 2; is_word++)
        for (int d = 0; d < nesting->tile->axes.count; d++) {
            struct expr *index = nesting->replacement->args.at[d];
            if (expr_uses(index, sum->folded.at[sum->folded.count - 1]) == is_word) {
                PUSH(cx, indices, index);
                PUSH(cx, axes, nesting->tile->axes.at[d]);
            }
        }
    nesting->tile = new_map(cx, "tile", axes, (struct stmts){0}, nesting->tile->values);
    nesting->replacement = read_results(cx, nesting->tile, indices).at[0];
}

/* Lengthens the rows of the copy, so that each starts where a wide load can. */
static void align_rows(struct context *cx, struct nesting *nesting)
{
    enum { LEAST_MULTIPLE = 4 };
    struct stmt *tile = nesting->tile;
    struct var *row = tile->axes.at[tile->axes.count - 1];
    int64_t in_load = GPU_LOAD_BYTES / scalar_bytes(tile->values.at[0]->type);
    int64_t length = round_up(extent_of(row), extent_of(row) > 4 * in_load ? in_load : LEAST_MULTIPLE);
    struct vars axes = vars_slice(tile->axes, 0, tile->axes.count - 1);
    PUSH(cx, axes, new_axis(cx, row->name, length, ROLE_SERIAL));
    struct expr *value = substitute(cx, tile->values.at[0], row, make_var(cx, axes.at[axes.count - 1]));
    nesting->tile = new_map(cx, "tile", axes, (struct stmts){0}, one_expr(cx, value));
    nesting->replacement = read_results(cx, nesting->tile, read_indices(nesting->replacement)).at[0];
}

static void copy_operands(struct compilation *c, struct stmt *layer, struct stmts *before)
{
    struct context *cx = c->cx;
    if (layer->notes.algorithm != ALGORITHM_DIRECT || layer->body.count != 1 ||
        layer->body.at[0]->kind != STMT_REDUCE || layer->body.at[0]->body.count)
        return;
    struct survey survey = survey_stmt(cx, layer);
    struct vars space = with_folds(cx, layer->axes, survey.hottest);
    struct rewriter rewriter = new_rewriter(cx);
    EACH (access, access, survey.hottest->accesses) {
        struct nesting nesting;
        if (!is_worth_copying(&c->options.target, &survey, access) ||
            !plan_nesting(cx, before_widening(access->operand), access->indices, space, &nesting) ||
            point_count(nesting.tile->axes) / 4 > shape_elements(access->array->shape))
            continue;
        if (dot_width_of(survey.hottest->stmt) > 1)
            gather_words(cx, survey.hottest->stmt, &nesting);
        align_rows(cx, &nesting);
        nesting.tile->results.at[0]->name = format(cx, "prepared_%s", access->array->name);
        note_why(cx, &nesting.tile->notes, REASON_PREPARES_OPERAND);
        PUSH(cx, *before, nesting.tile);
        bind_expr(&rewriter, nesting.replaced, nesting.replacement);
    }
    survey.hottest->stmt->values = rewrite_exprs(&rewriter, survey.hottest->stmt->values);
}

void pass_copy_operands(struct compilation *c)
{
    const struct options *options = &c->options;
    if (!options->target.machine->caches_blocks && !options->target.has_fast_local && !options->max_memory &&
        !options->algorithm)
        visit_layers(c, copy_operands);
}
