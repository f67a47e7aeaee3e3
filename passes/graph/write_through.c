/* Removes concatenations. The producer of each piece writes straight into the whole array, as one of a
 * chain of scatters that share a buffer. A piece that others read too is copied by a link of its own.
 * Runs after `choose-algorithm`, which knows a layer only while it is a map. */
#include "passes/passes.h"

#include "passes/analysis/readers.h"
#include "passes/rewrite/slices.h"

struct link {
    struct stmt *stmt;
    int64_t start;
};

struct links {
    LIST_OF(struct link);
};

struct writer {
    struct context *cx;
    struct table readers;
    struct table producers;
    struct table positions; /* of the top-level statements */
};

/* One read in a concatenation may serve several of its pieces. */
static int count_pieces_using(struct stmts pieces, const struct var *array)
{
    int users = 0;
    EACH (stmt, piece, pieces)
        users += expr_uses(piece->values.at[0], array);
    return users;
}

/* The map that `piece` merely copies, if nothing else needs its result and it stays within it. */
static struct stmt *sole_source(const struct writer *w, struct stmts pieces, const struct stmt *piece,
                                int dim)
{
    struct context *cx = w->cx;
    const struct expr *read = piece->values.at[0];
    struct stmt *source = read->kind == EXPR_READ ? table_get(&w->producers, read->var) : NULL;
    if (!source || source->kind != STMT_MAP || source->results.count != 1 || is_constant_stmt(source) ||
        source->results.at[0] != read->var || table_number(&w->readers, read->var) != 1 ||
        count_pieces_using(pieces, read->var) != 1 ||
        !shapes_equal(read->var->shape, piece->results.at[0]->shape) ||
        (source->axes.count && source->axes.at[0]->role != ROLE_SERIAL) ||
        read != make_read(cx, read->var, make_vars(cx, piece->axes), NULL))
        return NULL;
    return index_in_range(stmt_destination(cx, source).at[dim], read->var->shape.at[dim]) ? source : NULL;
}

/* In running order: the producers where they stand, then the copies. Empty if there would only be copies. */
static struct links find_links(const struct writer *w, struct stmts pieces, int dim, struct stmts *copies)
{
    struct links links = {0};
    struct links copied = {0};
    int64_t start = 0;
    EACH (stmt, piece, pieces) {
        struct stmt *source = sole_source(w, pieces, piece, dim);
        struct link link = {source ? source : piece, start};
        start += piece->results.at[0]->shape.at[dim];
        PUSH(w->cx, *(source ? &links : &copied), link);
        for (int at = links.count - 1;
             source && at &&
             table_number(&w->positions, links.at[at - 1].stmt) > table_number(&w->positions, source);
             at--) {
            links.at[at] = links.at[at - 1];
            links.at[at - 1] = link;
        }
    }
    for (int i = 0; links.count && i < copied.count; i++) {
        PUSH(w->cx, links, copied.at[i]);
        PUSH(w->cx, *copies, copied.at[i].stmt);
    }
    return links;
}

void pass_write_through(struct compilation *c)
{
    struct context *cx = c->cx;
    struct program *program = c->module.program;
    struct writer w = {cx, count_readers(cx, program), find_producers(cx, program), {cx}};
    struct stmts body = {0};
    EACH (stmt, stmt, program->body) {
        int dim;
        struct stmts pieces = pieces_of(cx, stmt, &dim);
        struct links links = find_links(&w, pieces, dim, &body);
        struct var *whole = stmt->results.at[0];
        struct var *base = NULL;
        for (int i = 0; i < links.count; i++) {
            struct var *next = i + 1 < links.count ? copy_var(cx, whole) : whole;
            write_into(cx, links.at[i].stmt, base, next, dim, links.at[i].start);
            base = next;
        }
        table_add(&w.positions, stmt, body.count);
        if (links.count)
            table_put(&w.producers, whole, links.at[links.count - 1].stmt);
        else
            PUSH(cx, body, stmt);
    }
    program->body = body;
}
