#include "codegen/plan/preparation.h"

#include "runtime/plan_format.h"

/* What a launch or an array depends on is NULL for no input, an input, or `several`. */
struct tracer {
    struct table sources;
    const struct var *several;
    bool changed;
};

static void add_source(struct tracer *tracer, const void *dependent, const struct var *source)
{
    const struct var *known = table_get(&tracer->sources, dependent);
    if (!source || known == source || known == tracer->several)
        return;
    table_put(&tracer->sources, dependent, known ? tracer->several : source);
    tracer->changed = true;
}

/* A launch also depends on what it writes, so all the writers of an array are run or skipped together. */
static void trace(struct tracer *tracer, struct dispatches launches)
{
    do {
        tracer->changed = false;
        EACH (dispatch, launch, launches) {
            EACH (var, array, launch->buffers)
                add_source(tracer, launch, table_get(&tracer->sources, array));
            EACH (var, array, launch->written)
                add_source(tracer, array, table_get(&tracer->sources, launch));
        }
    } while (tracer->changed);
}

static void keep(struct preparation *preparation, const struct var *array, const struct var *input)
{
    if (table_get(&preparation->sole_inputs, array))
        return;
    table_put(&preparation->sole_inputs, array, input);
    table_add(&preparation->offsets, array, table_number(&preparation->bytes, input));
    table_add(&preparation->bytes, input, round_up(array_bytes(array), PLAN_BLOCK));
}

struct preparation find_preparation(struct context *cx, const struct module *module)
{
    struct preparation preparation = {{cx}, {cx}, {cx}};
    struct tracer tracer = {{cx}, NEW(cx, struct var)};
    int inputs = 0;
    EACH (var, param, module->program->params) {
        add_source(&tracer, param, param->constant ? NULL : param);
        inputs += !param->constant;
    }
    if (inputs < 2)
        return preparation;
    /* Every run writes every output, because the caller may have changed or replaced its buffer. */
    EACH (var, output, module->program->outputs)
        add_source(&tracer, output, tracer.several);
    trace(&tracer, module->launches);

    EACH (dispatch, launch, module->launches) {
        const struct var *source = table_get(&tracer.sources, launch);
        if (source && source != tracer.several)
            table_put(&preparation.sole_inputs, launch, source);
        EACH (var, array, launch->buffers) {
            const struct var *input = table_get(&tracer.sources, array);
            if (input && input != source && input != array)
                keep(&preparation, array, input);
        }
    }
    return preparation;
}
