/* Cheap addresses for a GPU's inner loops. Mesa neither hoists nor strength-reduces, and its loads take no
 * offset. So each load adds a 32-bit offset that runs along with the loops to a pointer that is fixed before
 * them. A pointer that itself ran would cost four more moves in each round. */
#include "codegen/opencl/gpu.h"

#include "ir/linear.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_DEPTH = 4, MOST_STREAMS = 12 };

/* The loads that differ only by a constant. */
struct stream {
    const struct expr *load;     /* the lowest of them */
    int64_t strides[MOST_DEPTH]; /* in bytes, for each loop */
    const char *pointer;
    const char *offset;
    bool owns_offset; /* streams that may be padding start from their pointers, and can share one */
};

struct streams {
    LIST_OF(struct stream *);
};

struct walk {
    struct steps loops; /* outermost first */
    struct vars inside; /* what is declared or changed within them */
    struct streams streams;
    struct table stream_of; /* each load, and what the loads of a stream have in common */
};

/* False unless the load's address depends on what happens in the loops through their counters alone. */
static bool find_strides(const struct emitter *em, const struct walk *walk, const struct expr *load,
                         int64_t *strides)
{
    struct expr *offset = load->args.at[LOAD_OFFSET];
    if (!is_gpu_buffer(em, load->var) || expr_uses_any(offset, walk->inside))
        return false;
    for (int i = 0; i < walk->loops.count; i++) {
        if (!stride_along(em->cx, offset, walk->loops.at[i]->var, &strides[i]))
            return false;
        strides[i] *= scalar_bytes(load->var->type);
    }
    return strides[walk->loops.count - 1];
}

static struct expr *first_offset(struct context *cx, const struct walk *walk, const struct expr *load)
{
    struct expr *offset = load->args.at[LOAD_OFFSET];
    EACH (step, loop, walk->loops)
        offset = substitute(cx, offset, loop->var, make_index(cx, 0));
    return offset;
}

/* Whether the guard is decided before the loops, and chooses between two arrays that are walked alike. */
static bool chooses_start(const struct emitter *em, const struct walk *walk, const struct expr *load,
                          const int64_t *strides)
{
    const struct expr *guard = load->args.at[LOAD_GUARD];
    const struct expr *other = load->args.at[LOAD_FALLBACK];
    int64_t other_strides[MOST_DEPTH];
    if (expr_uses_any(guard, walk->inside) || other->kind != EXPR_LOAD || other->args.count > 1 ||
        other->var->kind != VAR_LITERAL || !find_strides(em, walk, other, other_strides))
        return false;
    for (int i = 0; i < walk->loops.count; i++)
        if (expr_uses(guard, walk->loops.at[i]->var) || strides[i] != other_strides[i] || strides[i] < 0)
            return false;
    return true;
}

static int64_t constant_in(struct context *cx, const struct expr *load)
{
    int64_t constant;
    split_constant(cx, load->args.at[LOAD_OFFSET], &constant);
    return constant;
}

static struct expr *moved_back(struct context *cx, const struct expr *load, int64_t elements)
{
    struct expr *offset = simplify(cx, make_binary_int(cx, OP_SUB, load->args.at[LOAD_OFFSET], elements));
    if (load->args.count == 1)
        return make_load(cx, load->var, 1, offset, NULL, NULL);
    return make_load(cx, load->var, 1, offset, load->args.at[LOAD_GUARD],
                     moved_back(cx, load->args.at[LOAD_FALLBACK], elements));
}

static bool add_load(const struct emitter *em, struct walk *walk, struct expr *load)
{
    struct context *cx = em->cx;
    struct stream found = {load};
    bool guarded = load->args.count > 1;
    if (!find_strides(em, walk, load, found.strides) ||
        (guarded && !chooses_start(em, walk, load, found.strides)))
        return false;
    const struct expr *kin =
        moved_back(cx, load, constant_in(cx, guarded ? load->args.at[LOAD_FALLBACK] : load));
    struct stream *stream = table_get(&walk->stream_of, kin);
    /* An offset has no sign, so nothing may lie before a padded stream's pointer. */
    if (stream && constant_in(cx, load) < constant_in(cx, stream->load))
        stream->load = load;
    if (!stream && walk->streams.count < MOST_STREAMS) {
        stream = arena_copy(cx, &found, 1, sizeof found);
        PUSH(cx, walk->streams, stream);
    }
    table_put(&walk->stream_of, kin, stream);
    table_put(&walk->stream_of, load, stream);
    return stream;
}

/* The loads in `e`, but none that only stands in for another. */
static void find_loads(struct table *seen, struct expr *e, struct exprs *loads)
{
    if (!table_visit(seen, e))
        return;
    if (e->kind == EXPR_LOAD)
        PUSH(seen->cx, *loads, e);
    else
        EACH (expr, arg, e->args)
            find_loads(seen, arg, loads);
}

static bool add_loads(const struct emitter *em, struct walk *walk, struct steps steps)
{
    struct table seen = {em->cx};
    struct exprs loads = {0};
    EACH (step, step, steps)
        EACH (expr, arg, step->args)
            find_loads(&seen, arg, &loads);
    bool all = true;
    EACH (expr, load, loads)
        all = add_load(em, walk, load) && all;
    return all;
}

/* NULL if it is better to start at a loop further in. */
static struct walk *plan_walk(const struct emitter *em, const struct step *outermost)
{
    struct context *cx = em->cx;
    struct walk *walk = NEW(cx, struct walk);
    struct steps all = all_steps(cx, outermost->body);
    walk->stream_of.cx = cx;
    for (const struct step *loop = outermost; loop; loop = inner_loop_of(loop))
        PUSH(cx, walk->loops, (struct step *)loop);
    if (walk->loops.count > MOST_DEPTH)
        return NULL;
    EACH (step, step, all)
        if (step->kind != STEP_LOOP)
            PUSH(cx, walk->inside, step->var);
    return add_loads(em, walk, walk->loops.at[walk->loops.count - 1]->body) || walk->loops.count == 1 ? walk
                                                                                                      : NULL;
}

static void declare_offset(struct emitter *em, struct text *out, int depth, struct stream *stream,
                           const char *start)
{
    stream->offset = format(em->cx, "at%d", em->name_count++);
    stream->owns_offset = true;
    text_line(out, depth, "uint %s = %s;", stream->offset, start);
}

static void begin_plain(struct emitter *em, struct text *out, int depth, struct stream *stream)
{
    const struct var *array = stream->load->var;
    stream->pointer = buffer_start(em, array);
    declare_offset(em, out, depth, stream,
                   byte_offset(em, array, first_offset(em->cx, em->walk, stream->load)));
}

static void begin_padded(struct emitter *em, struct text *out, int depth, struct stream *stream)
{
    struct context *cx = em->cx;
    const struct expr *padding = stream->load->args.at[LOAD_FALLBACK];
    const char *guard = emit_expr(em, stream->load->args.at[LOAD_GUARD]);
    const char *inside = byte_address(em, stream->load->var, first_offset(cx, em->walk, stream->load));
    const char *outside = byte_address(em, padding->var, first_offset(cx, em->walk, padding));
    stream->pointer = format(cx, "p%d", em->name_count++);
    text_line(out, depth, "const global char *%s = %s ? %s : %s;", stream->pointer, guard, inside, outside);
    EACH (stream, other, em->walk->streams)
        if (other->offset && other->load->args.count > 1 &&
            !memcmp(other->strides, stream->strides, sizeof other->strides))
            stream->offset = other->offset;
    if (!stream->offset)
        declare_offset(em, out, depth, stream, "0");
}

void begin_walk(struct emitter *em, struct text *out, int depth, const struct step *loop)
{
    if (em->walk || !em->kernel->for_gpu || !is_summing_loop(loop))
        return;
    em->walk = plan_walk(em, loop);
    if (em->walk)
        EACH (stream, stream, em->walk->streams)
            (stream->load->args.count > 1 ? begin_padded : begin_plain)(em, out, depth, stream);
}

const char *walked_address(const struct emitter *em, const struct expr *load)
{
    struct context *cx = em->cx;
    const struct stream *stream = em->walk ? table_get(&em->walk->stream_of, load) : NULL;
    if (!stream)
        return NULL;
    int64_t ahead = constant_in(cx, load) - constant_in(cx, stream->load);
    return format(cx, ahead ? "(%s + (%s + %" PRId64 "u))" : "(%s + %s)", stream->pointer, stream->offset,
                  ahead * scalar_bytes(load->var->type));
}

void end_round(struct emitter *em, struct text *out, int depth, const struct step *loop)
{
    const struct walk *walk = em->walk;
    if (!walk)
        return;
    int level = 0;
    while (walk->loops.at[level] != loop)
        level++;
    EACH (stream, stream, walk->streams) {
        int64_t bytes = stream->strides[level];
        if (level + 1 < walk->loops.count)
            bytes -= stream->strides[level + 1] * extent_of(walk->loops.at[level + 1]->var);
        if (bytes && stream->owns_offset)
            text_line(out, depth, "%s += %" PRId32 ";", stream->offset, (int32_t)bytes);
    }
    if (!level)
        em->walk = NULL;
}
