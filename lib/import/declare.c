/* What a source says of its inputs and outputs before any dimension is settled. */
#include "lib/import/import.h"

#include "ir/syntax.h"

#include <string.h>

clconvrt_tensor tensor_of(const struct var *array)
{
    struct shape shape = outward_shape(array);
    clconvrt_tensor tensor = {array->name, (clconvrt_type)array->type, shape.count};
    for (int d = 0; d < tensor.rank; d++)
        tensor.dims[d] = shape.at[d];
    return tensor;
}

static void declare_arrays(struct context *cx, struct vars arrays, struct declarations *declarations)
{
    EACH (var, array, arrays)
        PUSH(cx, *declarations, (clconv_declaration){tensor_of(array)});
}

static const struct item *last_item(struct items items, enum item_kind kind, const char *name)
{
    const struct item *found = NULL;
    EACH (item, item, items)
        found = item->kind == kind && !strcmp(item->name.text, name) ? item : found;
    return found;
}

/* A size that is worked out from others is not the caller's to choose. */
static void name_sizes(struct context *cx, const struct program *program, struct declarations inputs)
{
    struct items items = parse_items(cx);
    struct params params = last_item(items, ITEM_FN, program->name)->params;
    for (int i = 0; i < params.count; i++)
        for (int d = 0; d < params.at[i].dims.count; d++) {
            const struct node *dim = params.at[i].dims.at[d];
            const struct item *size =
                dim->kind == NODE_NAME ? last_item(items, ITEM_SIZE, dim->token.text) : NULL;
            if (size && size->value->kind == NODE_NUMBER)
                inputs.at[i].dimension_names[d] = dim->token.text;
        }
}

const clconv_interface *read_interface(struct context *cx, const struct source *source)
{
    struct declarations inputs = {0};
    struct declarations outputs = {0};
    if (has_extension(source->name, ".onnx")) {
        declare_onnx(cx, source, &inputs, &outputs);
    } else if (has_extension(source->name, ".seg")) {
        const struct program *program = read_program(cx, source);
        declare_arrays(cx, program->params, &inputs);
        declare_arrays(cx, program->outputs, &outputs);
        name_sizes(cx, program, inputs);
    } else {
        fail(cx, FAULT_INPUT, "%s is no .seg or .onnx file: load it to describe it", source->name);
    }
    clconv_interface interface = {inputs.count, outputs.count, inputs.at, outputs.at};
    return arena_copy(cx, &interface, 1, sizeof interface);
}
