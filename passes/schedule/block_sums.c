/* Cuts a long sum into blocks of its weights, and runs each block for all the tiles that share those weights
 * before the next. A block then stays in the first cache while they use it, and the next is small enough to
 * be fetched meanwhile. Between blocks a tile's sums are parked in local memory; its epilogue follows the
 * last. Each sum keeps the order of its terms, so no result changes.
 * Needs: loops as `lower` makes them, with packed weights. */
#include "passes/passes.h"

#include "ir/linear.h"

#include <inttypes.h>
#include <math.h>

/* for tiles { opening; for folds { ... }; epilogue } */
struct tiled_sum {
    struct vars tiles;
    struct steps opening; /* declarations, among them those of the sums */
    struct vars folds;
    struct steps round; /* in the innermost fold */
    struct steps epilogue;
    struct vars sums;
    int64_t round_bytes; /* of weights */
};

/* A block runs `rounds` of fold `fold`, and all of those inside it. A `fold` of -1 leaves the sum whole. */
struct blocking {
    int fold;
    int64_t rounds;
    int64_t bytes;
};

static bool is_serial_loop(const struct step *step)
{
    return step->kind == STEP_LOOP && step->var->role == ROLE_SERIAL;
}

/* Goes into loops that hold nothing but the next. */
static struct steps enter_loops(struct context *cx, const struct step *loop, struct vars *counters)
{
    PUSH(cx, *counters, loop->var);
    return loop->body.count == 1 && is_serial_loop(loop->body.at[0])
               ? enter_loops(cx, loop->body.at[0], counters)
               : loop->body;
}

static int64_t lanes_in(const struct var *lane)
{
    return lane ? extent_of(lane) : 1;
}

/* 0 if the tiles differ in their weights. */
static int64_t shared_weight_bytes(struct context *cx, const struct tiled_sum *sum)
{
    int64_t bytes = 0;
    struct exprs nodes = step_nodes(cx, sum->round);
    EACH (expr, e, nodes) {
        if (e->kind != EXPR_LOAD || !e->var->constant || !expr_uses_any(e, sum->folds))
            continue;
        if (expr_uses_any(e, sum->tiles))
            return 0;
        bytes += scalar_bytes(e->type) * lanes_in(lane_axis_of(e));
    }
    return bytes;
}

/* The sums share one array, so they must be alike. */
static bool find_sums(struct context *cx, struct tiled_sum *sum)
{
    EACH (step, step, sum->round)
        if (step->kind != STEP_ASSIGN && step->kind != STEP_DECLARE)
            return false;
    struct vars written = written_by(cx, sum->round);
    EACH (step, step, sum->opening)
        if (vars_has(written, step->var))
            PUSH(cx, sum->sums, step->var);
    EACH (step, step, sum->round)
        if (step->kind == STEP_ASSIGN && !vars_has(sum->sums, step->var))
            return false;
    EACH (var, each, sum->sums)
        if (each->type != sum->sums.at[0]->type || each->lane != sum->sums.at[0]->lane ||
            each->type == TYPE_F16)
            return false;
    return sum->sums.count;
}

static bool find_tiled_sum(struct context *cx, const struct step *loop, struct tiled_sum *sum)
{
    struct steps body = enter_loops(cx, loop, &sum->tiles);
    int at = 0;
    while (at < body.count && body.at[at]->kind == STEP_DECLARE)
        at++;
    if (at == body.count || !is_serial_loop(body.at[at]))
        return false;
    sum->opening = steps_slice(body, 0, at);
    sum->round = enter_loops(cx, body.at[at], &sum->folds);
    sum->epilogue = steps_slice(body, at + 1, body.count);
    sum->round_bytes = shared_weight_bytes(cx, sum);
    /* Tiles that build on each other's results, as the steps of a recurrence do, must keep their order. */
    struct vars stored = written_by(cx, sum->epilogue);
    struct exprs read = step_nodes(cx, steps_slice(body, 0, at + 1));
    EACH (expr, e, read)
        if (e->var && vars_has(stored, e->var))
            return false;
    return sum->round_bytes && point_count(sum->folds) <= MAX_ELEMENTS && find_sums(cx, sum);
}

static int64_t parked_elements(const struct tiled_sum *sum)
{
    return saturating_mul(point_count(sum->tiles), sum->sums.count * lanes_in(sum->sums.at[0]->lane));
}

/* For one tile. Weights cost more the further out the cache is that holds a block, with the next one. */
static double blocking_cycles(const struct target *target, const struct tiled_sum *sum, int64_t bytes)
{
    double whole = (double)point_count(sum->folds) * (double)sum->round_bytes;
    double blocks = whole / (double)bytes;
    struct work work = {{[COST_PARKED_SUM] = (blocks - 1) * sum->sums.count}};
    if (!stays_in(target, target->first_cache_bytes, bytes))
        work.counts[COST_UNBLOCKED_BYTE] =
            whole * (1 + (double)bytes / (double)target->cache_bytes * target->machine->eviction_factor);
    return price(target, &work);
}

static const char *describe_blocking(struct context *cx, const void *choice)
{
    const struct blocking *blocking = choice;
    return blocking->fold < 0 ? "whole" : format(cx, "%" PRId64 " KiB", ceil_div(blocking->bytes, 1024));
}

static struct blocking choose_blocking(struct compilation *c, const struct kernel *kernel,
                                       const struct tiled_sum *sum)
{
    enum { LEAST_BLOCK_BYTES = 4096 };
    const struct target *target = &c->options.target;
    struct blocking whole = {-1, 0, saturating_mul(point_count(sum->folds), sum->round_bytes)};
    if (stays_in(target, target->first_cache_bytes, whole.bytes) ||
        parked_elements(sum) > target->local_bytes / 4 / scalar_bytes(sum->sums.at[0]->type))
        return whole;
    struct menu *menu = menu_for(c, kernel->origin, sizeof whole);
    offer(menu, 0, blocking_cycles(target, sum, whole.bytes), &whole);
    int64_t step_bytes = whole.bytes;
    for (int fold = 0; fold < sum->folds.count; fold++) {
        int64_t extent = extent_of(sum->folds.at[fold]);
        step_bytes /= extent;
        for (int64_t rounds = 1; rounds < extent && rounds * step_bytes <= target->cache_bytes; rounds++) {
            struct blocking blocking = {fold, rounds, rounds * step_bytes};
            if (extent % rounds == 0 && blocking.bytes >= LEAST_BLOCK_BYTES)
                offer(menu, (uint64_t)ilogb((double)blocking.bytes),
                      blocking_cycles(target, sum, blocking.bytes), &blocking);
        }
    }
    return *(const struct blocking *)take_choice(menu, "sum", kernel->origin, describe_blocking);
}

static struct steps within_loops(struct context *cx, struct vars counters, struct steps body)
{
    for (int i = counters.count - 1; i >= 0; i--)
        body = one_step(cx, loop_step(cx, counters.at[i], body));
    return body;
}

/* Splits the fold. Returns the loops of one block, and gives the counters of the blocks. */
static struct steps split_sum(struct context *cx, const struct tiled_sum *sum, struct blocking blocking,
                              struct vars *blocks)
{
    struct var *fold = sum->folds.at[blocking.fold];
    struct var *parts[] = {new_axis(cx, fold->name, extent_of(fold) / blocking.rounds, ROLE_SERIAL),
                           new_axis(cx, fold->name, blocking.rounds, ROLE_SERIAL)};
    struct rewriter rewriter = new_simplifying_rewriter(cx);
    bind_var(&rewriter, fold, point_number(cx, (struct vars){parts, 2}));
    *blocks = vars_slice(sum->folds, 0, blocking.fold);
    PUSH(cx, *blocks, parts[0]);
    struct vars inner = vars_slice((struct vars){parts, 2}, 1, blocking.rounds > 1 ? 2 : 1);
    vars_append(cx, &inner, vars_slice(sum->folds, blocking.fold + 1, sum->folds.count));
    return within_loops(cx, inner, rewrite_steps(&rewriter, sum->round));
}

static struct expr *parking_place(struct context *cx, const struct tiled_sum *sum, int position)
{
    struct var *lane = sum->sums.at[0]->lane;
    struct linear place = {.constant = position * lanes_in(lane)};
    linear_add(cx, &place, point_number(cx, sum->tiles), sum->sums.count * lanes_in(lane));
    if (lane)
        linear_add(cx, &place, make_var(cx, lane), 1);
    return linear_expr(cx, place);
}

/* The tests are equalities, for which `split-borders` makes no copies of the loops. */
static struct steps run_in_blocks(struct context *cx, struct kernel *kernel, const struct tiled_sum *sum,
                                  struct blocking blocking)
{
    struct shape shape = {0};
    PUSH(cx, shape, parked_elements(sum));
    struct var *parked = new_array(cx, "parked", sum->sums.at[0]->type, shape);
    parked->memory = MEMORY_LOCAL;
    PUSH(cx, kernel->arrays, parked);
    struct steps resume = {0};
    struct steps park = {0};
    for (int i = 0; i < sum->sums.count; i++) {
        struct expr *place = parking_place(cx, sum, i);
        PUSH(cx, resume, assign_step(cx, sum->sums.at[i], make_load(cx, parked, 1, place, NULL, NULL)));
        PUSH(cx, park, store_step(cx, parked, place, make_var(cx, sum->sums.at[i]), NULL));
    }
    struct vars blocks;
    struct steps loops = split_sum(cx, sum, blocking, &blocks);
    struct expr *block = point_number(cx, blocks);
    struct steps tile = steps_slice(sum->opening, 0, sum->opening.count);
    steps_append(cx, &tile, steps_if(cx, make_binary_int(cx, OP_NE, block, 0), resume));
    steps_append(cx, &tile, loops);
    PUSH(cx, tile,
         if_step(cx, make_binary_int(cx, OP_EQ, block, point_count(blocks) - 1), sum->epilogue, park));
    return within_loops(cx, blocks, within_loops(cx, sum->tiles, tile));
}

static struct steps block_sums_in(struct compilation *c, struct kernel *kernel, struct steps steps)
{
    struct context *cx = c->cx;
    struct steps out = {0};
    EACH (step, step, steps) {
        struct tiled_sum sum = {0};
        struct blocking blocking =
            is_serial_loop(step) && find_tiled_sum(cx, step, &sum) && point_count(sum.tiles) > 1
                ? choose_blocking(c, kernel, &sum)
                : (struct blocking){-1};
        if (blocking.fold >= 0) {
            steps_append(cx, &out, run_in_blocks(cx, kernel, &sum, blocking));
            continue;
        }
        step->body = block_sums_in(c, kernel, step->body);
        step->otherwise = block_sums_in(c, kernel, step->otherwise);
        PUSH(cx, out, step);
    }
    return out;
}

/* Under a memory cap, local memory is too small to park in. */
void pass_block_sums(struct compilation *c, struct kernel *kernel)
{
    if (c->options.target.machine->caches_blocks && !c->options.max_memory)
        kernel->body = block_sums_in(c, kernel, kernel->body);
}
