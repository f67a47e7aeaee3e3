/* Cheap addresses for a GPU's inner loops. Mesa neither hoists nor strength-reduces, and its loads take no
 * offset. So each load adds a 32-bit offset that runs along with the loops to a pointer that is fixed before
 * them. A pointer that itself ran would cost four more moves in each round. */
#include "passes/passes.h"

#include "ir/linear.h"

#include <string.h>

enum { MOST_DEPTH = 4, MOST_STREAMS = 12 };

struct walker {
    struct context *cx;
    struct vars loops;  /* outermost first */
    struct vars inside; /* what is declared or changed within them */
    struct walk *walk;
    struct table kin; /* the stream for what its loads have in common */
};

/* False unless the load's address depends on what happens in the loops through their counters alone. */
static bool find_advances(const struct walker *w, const struct expr *load, int64_t *advances)
{
    struct expr *offset = load->args.at[LOAD_OFFSET];
    if (load->var->memory != MEMORY_GLOBAL || expr_uses_any(offset, w->inside))
        return false;
    int64_t covered = 0;
    for (int i = w->loops.count - 1; i >= 0; i--) {
        int64_t stride;
        if (!stride_along(w->cx, offset, w->loops.at[i], &stride) || (stride < 0 && load->args.count > 1))
            return false;
        advances[i] = (stride - covered) * scalar_bytes(load->var->type);
        covered = stride * extent_of(w->loops.at[i]);
    }
    return advances[w->loops.count - 1];
}

static bool advance_alike(const struct walker *w, const int64_t *a, const int64_t *b)
{
    return !memcmp(a, b, (size_t)w->loops.count * sizeof *a);
}

/* Whether the guard is decided before the loops, and chooses between two arrays that are walked alike. */
static bool chooses_start(const struct walker *w, const struct expr *load, const int64_t *advances)
{
    const struct expr *guard = load->args.at[LOAD_GUARD];
    const struct expr *other = load->args.at[LOAD_FALLBACK];
    int64_t others[MOST_DEPTH];
    return !expr_uses_any(guard, w->inside) && !expr_uses_any(guard, w->loops) && other->kind == EXPR_LOAD &&
           other->args.count == 1 && other->var->kind == VAR_LITERAL && find_advances(w, other, others) &&
           advance_alike(w, advances, others);
}

static int64_t constant_in(struct context *cx, const struct expr *load)
{
    return constant_term(cx, load->args.at[LOAD_OFFSET]);
}

static struct expr *moved_back(struct context *cx, const struct expr *load, int64_t elements)
{
    struct expr *offset = simplify(cx, make_binary_int(cx, OP_SUB, load->args.at[LOAD_OFFSET], elements));
    if (load->args.count == 1)
        return make_load(cx, load->var, 1, offset, NULL, NULL);
    return make_load(cx, load->var, 1, offset, load->args.at[LOAD_GUARD],
                     moved_back(cx, load->args.at[LOAD_FALLBACK], elements));
}

static bool add_load(struct walker *w, struct expr *load)
{
    struct context *cx = w->cx;
    struct stream found = {load, .advances = NEW_ARRAY(cx, int64_t, w->loops.count)};
    bool guarded = load->args.count > 1;
    if (!find_advances(w, load, found.advances) || (guarded && !chooses_start(w, load, found.advances)))
        return false;
    const struct expr *kin =
        moved_back(cx, load, constant_in(cx, guarded ? load->args.at[LOAD_FALLBACK] : load));
    struct stream *stream = table_get(&w->kin, kin);
    /* An offset has no sign, so nothing may lie before a padded stream's pointer. */
    if (stream && constant_in(cx, load) < constant_in(cx, stream->load))
        stream->load = load;
    if (!stream && w->walk->count < MOST_STREAMS) {
        stream = arena_copy(cx, &found, 1, sizeof found);
        PUSH(cx, *w->walk, stream);
    }
    table_put(&w->kin, kin, stream);
    table_put(&w->walk->stream_of, load, stream);
    return stream;
}

/* Whether all the loads in `e` are walked. One that only stands in for another does not count. */
static bool add_loads(struct walker *w, struct table *seen, struct expr *e)
{
    if (!table_visit(seen, e))
        return true;
    if (e->kind == EXPR_LOAD)
        return add_load(w, e);
    bool all = true;
    EACH (expr, arg, e->args)
        all = add_loads(w, seen, arg) && all;
    return all;
}

static struct expr *first_offset(const struct walker *w, const struct expr *load)
{
    struct expr *offset = load->args.at[LOAD_OFFSET];
    EACH (var, counter, w->loops)
        offset = substitute(w->cx, offset, counter, make_index(w->cx, 0));
    return offset;
}

/* Streams that may be padding start from their pointers, and so can share an offset. */
static void start_stream(const struct walker *w, struct stream *stream)
{
    stream->leader = stream;
    stream->first = first_offset(w, stream->load);
    if (stream->load->args.count == 1)
        return;
    EACH (stream, other, *w->walk)
        if (other->first_padding && advance_alike(w, other->advances, stream->advances))
            stream->leader = other->leader;
    stream->first_padding = first_offset(w, stream->load->args.at[LOAD_FALLBACK]);
}

/* NULL if it is better to start at a loop further in. */
static struct walk *plan_walk(struct context *cx, const struct step *loop)
{
    struct walker w = {cx, .walk = NEW(cx, struct walk), .kin = {cx}};
    w.walk->stream_of.cx = cx;
    struct steps all = all_steps(cx, loop->body);
    PUSH(cx, w.loops, loop->var);
    EACH (step, step, all) {
        PUSH(cx, *(step->kind == STEP_LOOP ? &w.loops : &w.inside), step->var);
        loop = step->kind == STEP_LOOP ? step : loop;
    }
    if (w.loops.count > MOST_DEPTH)
        return NULL;
    struct table seen = {cx};
    bool is_whole = true;
    EACH (step, step, loop->body)
        EACH (expr, arg, step->args)
            is_whole = add_loads(&w, &seen, arg) && is_whole;
    if (!is_whole && w.loops.count > 1)
        return NULL;
    EACH (stream, stream, *w.walk)
        start_stream(&w, stream);
    return w.walk;
}

static void walk_in(struct context *cx, struct steps steps)
{
    EACH (step, step, steps) {
        step->walk = is_summing_loop(step) ? plan_walk(cx, step) : NULL;
        if (!step->walk)
            walk_in(cx, step->body);
        walk_in(cx, step->otherwise);
    }
}

void pass_walk_pointers(struct compilation *c, struct kernel *kernel)
{
    kernel->hides_trip_counts = !c->options.target.machine->optimises_loops;
    kernel->has_short_offsets = kernel->hides_trip_counts && !c->options.needs_long_offsets;
    if (kernel->has_short_offsets)
        walk_in(c->cx, kernel->body);
}
