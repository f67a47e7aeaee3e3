#include "passes/analysis/layers.h"

#include "ir/work.h"

struct stmts layers_of(struct context *cx, const struct program *program)
{
    struct stmts layers = {0};
    EACH (stmt, stmt, program->body)
        if (!is_constant_stmt(stmt))
            PUSH(cx, layers, stmt);
    return layers;
}

struct layers *record_layers(struct context *cx, const struct program *program)
{
    struct layers *layers = NEW(cx, struct layers);
    struct stmts stmts = layers_of(cx, program);
    EACH (stmt, stmt, stmts) {
        struct layer_record layer = {stmt->results.at[0], stmt->notes.source,
                                     count_macs(cx, one_stmt(cx, stmt))};
        PUSH(cx, *layers, arena_copy(cx, &layer, 1, sizeof layer));
        stmt->notes.layer = layers->count;
    }
    return layers;
}
