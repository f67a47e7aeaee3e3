/* What a source says of its inputs and outputs before any dimension is settled. */
#include "lib/driver/compiler.h"

#include "ir/syntax.h"

#include <string.h>

static void declare_arrays(struct context *cx, struct vars arrays, struct declarations *declarations)
{
    EACH (var, array, arrays)
        if (!array->built_in)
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

struct request {
    struct source file;
    const clconv_interface **interface;
};

static void declare(clconv_compiler *compiler, void *argument)
{
    struct context *cx = &compiler->cx;
    const struct request *request = argument;
    if (compiler->source.text.name)
        fail(cx, FAULT_INPUT, "declarations must be read before the source is loaded");
    struct model_source source = {request->file};
    source.text.name = format(cx, "%s", request->file.name);
    source.text.entry = compiler->source.text.entry;
    struct declarations inputs = {0};
    struct declarations outputs = {0};
    if (has_extension(source.text.name, ".onnx")) {
        declare_onnx(cx, &source.text, &inputs, &outputs);
    } else if (has_extension(source.text.name, ".seg")) {
        const struct program *program = read_program(cx, &source.text);
        declare_arrays(cx, program->params, &inputs);
        declare_arrays(cx, program->outputs, &outputs);
        name_sizes(cx, program, inputs);
    } else {
        fail(cx, FAULT_INPUT, "%s is no .seg or .onnx file: load it to describe it", source.text.name);
    }
    clconv_interface interface = {inputs.count, outputs.count, inputs.at, outputs.at};
    *request->interface = arena_copy(cx, &interface, 1, sizeof interface);
}

clconvrt_status clconv_declare(clconv_compiler *compiler, const char *file_name, const void *bytes,
                               size_t size, const clconv_interface **interface, clconvrt_error *error)
{
    return compiler_run(compiler, declare, &(struct request){{file_name, bytes, size}, interface}, error);
}
