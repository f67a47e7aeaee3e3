/* Turns a network's layers into outputs, to find the first that is wrong. */
#include "lib/driver/compiler.h"

#include "passes/analysis/layers.h"

/* The statements of the source that finish a layer which the plan stores. */
static struct table stored_layers(struct context *cx, const struct program *source,
                                  const struct layers *layers)
{
    struct table stored = {cx};
    EACH (layer_record, layer, *layers)
        if (!layer->is_transient && layer->source)
            table_visit(&stored, source->body.at[layer->source - 1]);
    return stored;
}

/* The outputs are copies, so the layers keep their layouts and their kernels. */
static void expose_layers(clconv_compiler *compiler, void *argument)
{
    (void)argument;
    struct context *cx = &compiler->cx;
    const struct program *source = require_source(compiler);
    struct table stored = stored_layers(cx, source, compile_once(compiler)->layers);
    struct program *exposed = NEW(cx, struct program);
    *exposed = (struct program){source->name, source->params};
    EACH (stmt, stmt, source->body) {
        PUSH(cx, exposed->body, stmt);
        EACH (var, result, stmt->results)
            if (vars_has(source->outputs, result)) {
                PUSH(cx, exposed->outputs, result);
            } else if (table_number(&stored, stmt)) {
                struct stmt *copy = new_copy(cx, result->name, result);
                PUSH(cx, exposed->body, copy);
                PUSH(cx, exposed->outputs, copy->results.at[0]);
            }
    }
    struct size *size = compiler->size;
    size->program = exposed;
    size->compilation = NULL;
    describe_outputs(cx, size);
    /* The other sizes lack these outputs. */
    struct sizes alone = {0};
    PUSH(cx, alone, size);
    size->signature.takes_inputs = true;
    adopt_sizes(compiler, alone);
    compiler->plan = NULL;
}

clconvrt_status clconv_expose_layers(clconv_compiler *compiler, clconvrt_error *error)
{
    return compiler_run_passes(compiler, expose_layers, NULL, error);
}
