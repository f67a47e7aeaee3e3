/* Reads a source of any kind, or a plan. */
#include "lib/driver/compiler.h"

#include "lib/ops/layer.h"

#include <string.h>

struct plan_copy {
    const clconvrt_plan_info *info;
    struct program *program;
};

static void copy_signature(struct context *cx, void *argument)
{
    const struct plan_copy *copy = argument;
    const clconvrt_plan_info *info = copy->info;
    for (int i = 0; i < info->input_count + info->output_count; i++) {
        bool is_input = i < info->input_count;
        const clconvrt_tensor *tensor = is_input ? &info->inputs[i] : &info->outputs[i - info->input_count];
        struct var *array = new_array(cx, format(cx, "%s", tensor->name), (enum scalar)tensor->type,
                                      shape_of_tensor(cx, tensor));
        PUSH(cx, *(is_input ? &copy->program->params : &copy->program->outputs), array);
    }
}

static struct program *load_plan(clconv_compiler *compiler, const struct source *source)
{
    struct context *cx = &compiler->cx;
    if (source->defines.count || source->entry || compiler->target || compiler->source.outputs.count)
        fail(cx, FAULT_INPUT,
             "%s is a plan: its sizes, entry, outputs and target were fixed when it was compiled",
             source->name);
    struct plan_copy copy = {NULL, NEW(cx, struct program)};
    clconvrt_plan *plan;
    clconvrt_error error;
    require_runtime(cx, clconvrt_plan_load(source->bytes, source->size, &plan, &error), &error);
    copy.info = clconvrt_plan_describe(plan);
    enum fault fault = context_run(cx, copy_signature, &copy);
    clconvrt_plan_free(plan);
    if (fault)
        fail_again(cx);
    compiler->plan = arena_copy(cx, source->bytes, source->size, 1);
    compiler->plan_size = source->size;
    return copy.program;
}

/* The last array of that name which the function defines. */
static struct var *named_result(struct context *cx, const struct program *program, const char *name)
{
    struct var *found = NULL;
    EACH (stmt, stmt, program->body)
        EACH (var, result, stmt->results)
            found = strcmp(result->name, name) != 0 ? found : result;
    if (!found)
        fail(cx, FAULT_INPUT, "function '%s' computes no array named '%s'", program->name, name);
    return found;
}

static void choose_outputs(struct context *cx, struct program *program, const struct model_source *source)
{
    if (source->outputs.count)
        program->outputs = (struct vars){0};
    for (int i = 0; i < source->outputs.count; i++)
        add_output(&(struct layer){cx, program, .name = source->outputs.at[i]},
                   named_result(cx, program, source->outputs.at[i]));
}

static struct program *read_any(clconv_compiler *compiler)
{
    struct context *cx = &compiler->cx;
    const struct source *source = &compiler->source.text;
    if (!source->size)
        fail(cx, FAULT_INPUT, "%s is empty", source->name);
    if (clconvrt_is_plan(source->bytes, source->size) || has_extension(source->name, ".plan"))
        return load_plan(compiler, source);
    bool is_onnx = has_extension(source->name, ".onnx");
    struct program *program;
    if (has_extension(source->name, ".seg")) {
        program = read_program(cx, source);
        choose_outputs(cx, program, &compiler->source);
    } else if (is_onnx || has_extension(source->name, ".tflite")) {
        struct model model = (is_onnx ? import_onnx : import_tflite)(cx, &compiler->source);
        program = model.program;

        compiler->is_network = model.layer_count > 1;
    } else {
        fail(cx, FAULT_INPUT, "cannot tell what %s is: expected a .seg, .onnx or .tflite file, or a plan",
             source->name);
    }
    verify_program(cx, program, "loading");
    return program;
}

static void load(clconv_compiler *compiler, void *argument)
{
    const struct source *given = argument;
    struct source *source = &compiler->source.text;
    if (source->name)
        fail(&compiler->cx, FAULT_INPUT, "a compiler loads one source; create another for %s", given->name);
    source->name = format(&compiler->cx, "%s", given->name);
    source->bytes = given->bytes;
    source->size = given->size;
    compiler->program = read_any(compiler);
    attach_inputs(compiler);
}

clconvrt_status clconv_load(clconv_compiler *compiler, const char *file_name, const void *bytes, size_t size,
                            clconvrt_error *error)
{
    return compiler_run(compiler, load, &(struct source){file_name, bytes, size}, error);
}

const clconv_signature *clconv_describe(const clconv_compiler *compiler)
{
    return compiler->signature.outputs ? &compiler->signature : NULL;
}
