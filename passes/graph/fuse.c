/* Inlines maps into their readers wherever that repeats no arithmetic. A view (pad, reshape, transpose,
 * slice) goes into every reader. Any other map goes into its only reader, if that reads each element at
 * most once; so bias, activation and residual end up in one map with the reduce that they follow.
 * Elementwise maps are fused with each other first: an activation that names its input twice then reads it
 * once, and can take its producer in.
 * Needs: constants marked, which stay apart. */
#include "passes/passes.h"

#include "ir/linear.h"
#include "passes/analysis/readers.h"
#include "passes/rewrite/slices.h"

/* Inlining a long chain of maps would pass the limit on an expression's depth. */
enum { MAX_FUSED_DEPTH = 200 };
/* Each round closes one level of branches that part and meet again. */
enum { MOST_ELEMENTWISE_ROUNDS = 4 };

struct fuser {
    struct context *cx;
    bool only_elementwise;
    struct table readers;    /* how many reads there are of an array, or of any result of its statement */
    struct table producers;  /* the map behind each array */
    const struct stmt *loop; /* the innermost around the statement in hand */
};

/* The statement whose own expressions are being rewritten. */
struct consumer {
    struct fuser *fuser;
    struct stmt *stmt;
    int64_t runs; /* of its body, over the whole program */
};

struct producer {
    const struct stmt *map;
    int64_t runs; /* of the whole map */
    const struct stmt *loop;
};

static bool only_moves_data(const struct expr *e)
{
    if (is_op(e, OP_SELECT))
        return e->depth < 16 && is_index_math(e->args.at[0]) && only_moves_data(e->args.at[1]) &&
               e->args.at[2]->kind == EXPR_CONST;
    if (e->kind != EXPR_READ)
        return e->kind == EXPR_CONST;
    EACH (expr, arg, e->args)
        if (!is_index_math(arg))
            return false;
    return true;
}

static bool is_view(const struct stmt *stmt)
{
    return stmt->kind == STMT_MAP && !stmt->body.count && only_moves_data(stmt->values.at[0]);
}

static bool is_wider_than_operands(const struct expr *value)
{
    EACH (var, var, value->uses)
        if (var->kind == VAR_ARRAY && !var->constant && scalar_bytes(var->type) >= scalar_bytes(value->type))
            return false;
    return true;
}

static bool is_sole_read(const struct fuser *f, const struct stmt *map)
{
    int64_t reads = 0;
    EACH (var, result, map->results)
        reads += table_number(&f->readers, result);
    return reads == 1;
}

static bool should_inline(const struct consumer *consumer, const struct producer *producer,
                          const struct expr *read)
{
    const struct stmt *map = producer->map;
    const struct expr *value = map->values.at[vars_find(map->results, read->var)];
    if (value->depth + read->depth > MAX_FUSED_DEPTH)
        return false;
    if (!map->body.count && only_moves_data(value))
        return true;
    /* A view stays one until it has gone into its readers. */
    if (consumer->fuser->only_elementwise && is_view(consumer->stmt))
        return false;
    if (!is_sole_read(consumer->fuser, map) ||
        consumer->runs > saturating_mul(producer->runs, point_count(map->axes)))
        return false;
    /* Outside a loop, a sum has large tiles and every core. */
    if (map->body.count && producer->loop != consumer->fuser->loop)
        return false;
    int dim;
    if (!map->body.count && consumer->stmt->kind == STMT_MAP)
        return !consumer->stmt->body.count || !pieces_of(consumer->fuser->cx, map, &dim).count;
    /* What only widens its operands goes forwards, so that the narrow form is the one in memory. */
    if (consumer->fuser->only_elementwise && (map->body.count || !is_wider_than_operands(value)))
        return false;
    /* A concatenation costs no copy where it is, and would put a choice into the consumer's loop. */
    if (!map->body.count)
        return !pieces_of(consumer->fuser->cx, map, &dim).count;
    /* A register tile serves one reduce best, and has to be written where its axes say. */
    EACH (expr, index, read->args)
        if (!is_index_math(index))
            return false;
    return consumer->stmt->kind == STMT_MAP && !consumer->stmt->body.count && !read_fallback(read) &&
           holds_only_reduces(map);
}

/* The reads inside an inlined view now happen in one more place. */
static void count_inlined_reads(struct fuser *f, struct expr *value, const struct var *view)
{
    if (table_number(&f->readers, view) > 1)
        EACH (var, var, value->uses)
            table_add(&f->readers, var, 1);
}

static struct expr *inline_read(struct rewriter *rewriter, struct expr *read)
{
    struct consumer *consumer = rewriter->data;
    struct context *cx = rewriter->cx;
    const struct producer *producer =
        read->kind == EXPR_READ ? table_get(&consumer->fuser->producers, read->var) : NULL;
    if (!producer || !should_inline(consumer, producer, read))
        return read;
    const struct stmt *map = producer->map;
    struct rewriter inliner = new_simplifying_rewriter(cx);
    bind_vars(&inliner, map->axes, read_indices(read));
    stmts_append(cx, &consumer->stmt->body, clone_stmts(&inliner, map->body));
    consumer->stmt->notes.keeps_f32 = consumer->stmt->notes.keeps_f32 || map->notes.keeps_f32;
    struct expr *value = rewrite_expr(&inliner, map->values.at[vars_find(map->results, read->var)]);
    count_inlined_reads(consumer->fuser, value, read->var);
    if (!read_fallback(read))
        return value;
    return make_select(cx, in_bounds(cx, read->var->shape, read_indices(read)), value, read_fallback(read));
}

static void fuse_stmt(struct fuser *f, struct stmt *stmt, int64_t runs)
{
    struct context *cx = f->cx;
    const int64_t *repeats = body_repeats(cx, stmt);
    const struct stmt *outer_loop = f->loop;
    f->loop = stmt->kind == STMT_LOOP ? stmt : outer_loop;
    for (int i = 0; i < stmt->body.count; i++)
        fuse_stmt(f, stmt->body.at[i], saturating_mul(runs, repeats[i]));
    f->loop = outer_loop;

    struct consumer consumer = {f, stmt, saturating_mul(runs, point_count(stmt_space(cx, stmt)))};
    struct rewriter rewriter = new_simplifying_visitor(cx, inline_read, &consumer);
    stmt->place = rewrite_exprs(&rewriter, stmt->place);
    stmt->values = rewrite_exprs(&rewriter, stmt->values);

    bool grouped = stmt->axes.count && stmt->axes.at[0]->role == ROLE_GROUP;
    if (stmt->kind != STMT_MAP || stmt->place.count || (grouped && stmt->body.count))
        return;
    struct producer *producer = arena_copy(cx, &(struct producer){stmt, runs, f->loop}, 1, sizeof *producer);
    EACH (var, result, stmt->results)
        table_put(&f->producers, result, producer);
}

/* Returns whether any statement went. */
static bool fuse_round(struct context *cx, struct program *program, bool only_elementwise)
{
    struct fuser fuser = {cx, only_elementwise, count_readers(cx, program), {cx}};
    int before = program->body.count;
    EACH (stmt, stmt, program->body)
        if (!is_constant_stmt(stmt))
            fuse_stmt(&fuser, stmt, 1);
    program->body = live_stmts(cx, program->body, program->outputs);
    return program->body.count < before;
}

static bool could_be_epilogue(struct context *cx, struct stmt *piece, const struct table *producers,
                              const struct table *readers)
{
    struct exprs reads = reads_in(cx, piece);
    EACH (expr, read, reads) {
        const struct stmt *producer = table_get(producers, read->var);
        if (producer && is_plain_map(producer) && producer->body.count && !read_fallback(read) &&
            table_number(readers, read->var) == 1)
            return !is_view(piece);
    }
    return false;
}

/* Moves the arithmetic around a concatenation into its pieces, where it can follow their producers. */
static void distribute_over_pieces(struct context *cx, struct program *program)
{
    struct table producers = find_producers(cx, program);
    struct table readers = count_readers(cx, program);
    struct stmts body = {0};
    EACH (stmt, stmt, program->body) {
        int dim;
        struct stmts pieces = pieces_of(cx, stmt, &dim);
        bool helps = false;
        EACH (stmt, piece, pieces)
            helps = helps || could_be_epilogue(cx, piece, &producers, &readers);
        if (helps) {
            stmts_append(cx, &body, pieces);
            join_pieces(cx, stmt, dim, pieces);
        }
        PUSH(cx, body, stmt);
    }
    program->body = body;
}

void pass_fuse(struct compilation *c)
{
    struct program *program = c->module.program;
    for (int round = 0; round < MOST_ELEMENTWISE_ROUNDS && fuse_round(c->cx, program, true); round++) {
    }
    distribute_over_pieces(c->cx, program);
    fuse_round(c->cx, program, false);
}
