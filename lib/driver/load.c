/* Reads a source of any kind, or a plan. */
#include "lib/driver/compiler.h"

#include "lib/ops/layer.h"

#include <string.h>

struct plan_copy {
    const clconvrt_plan *plan;
    struct sizes sizes;
};

static struct program *copy_signature(struct context *cx, const clconvrt_plan_info *info)
{
    struct program *program = NEW(cx, struct program);
    for (int i = 0; i < info->input_count + info->output_count; i++) {
        bool is_input = i < info->input_count;
        const clconvrt_tensor *tensor = is_input ? &info->inputs[i] : &info->outputs[i - info->input_count];
        struct var *array = new_array(cx, format(cx, "%s", tensor->name), (enum scalar)tensor->type,
                                      shape_of_tensor(cx, tensor));
        PUSH(cx, *(is_input ? &program->params : &program->outputs), array);
    }
    return program;
}

static void copy_sizes(struct context *cx, void *argument)
{
    struct plan_copy *copy = argument;
    for (int i = 0; clconvrt_plan_at_size(copy->plan, i); i++) {
        const clconvrt_plan_info *info = clconvrt_plan_describe(clconvrt_plan_at_size(copy->plan, i));
        struct size *size = NEW(cx, struct size);
        size->name = format(cx, "%s", info->size_name);
        size->program = copy_signature(cx, info);
        PUSH(cx, copy->sizes, size);
    }
}

static struct sizes load_plan(clconv_compiler *compiler, const struct source *source)
{
    struct context *cx = &compiler->cx;
    if (source->defines.count || source->entry || compiler->target || compiler->source.outputs.count ||
        compiler->sequel.name || compiler->gradients.count || compiler->head > HEAD_AUTO)
        fail(cx, FAULT_INPUT,
             "%s is a plan: its sizes, entry, outputs and target were fixed when it was compiled",
             source->name);
    clconvrt_plan *plan;
    clconvrt_error error;
    require_runtime(cx, clconvrt_plan_load(source->bytes, source->size, &plan, &error), &error);
    struct plan_copy copy = {plan};
    enum fault fault = context_run(cx, copy_sizes, &copy);
    clconvrt_plan_free(plan);
    if (fault)
        fail_again(cx);
    compiler->plan = arena_copy(cx, source->bytes, source->size, 1);
    compiler->plan_size = source->size;
    return copy.sizes;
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

/* Moves the defines that are meant for the sequel to it. */
static void part_defines(struct context *cx, struct source *source, struct source *sequel)
{
    static const char prefix[] = "then.";
    struct defines all = source->defines;
    source->defines = (struct defines){0};
    for (int i = 0; i < all.count; i++)
        if (sequel->name && !strncmp(all.at[i].name, prefix, strlen(prefix)))
            PUSH(cx, sequel->defines, (struct define){all.at[i].name + strlen(prefix), all.at[i].value});
        else
            PUSH(cx, source->defines, all.at[i]);
}

static struct program *read_any(clconv_compiler *compiler, struct model_source *sized)
{
    struct context *cx = &compiler->cx;
    struct source sequel = compiler->sequel;
    part_defines(cx, &sized->text, &sequel);
    const struct source *source = &sized->text;
    bool is_onnx = has_extension(source->name, ".onnx");
    struct program *program;
    if (has_extension(source->name, ".seg")) {
        program = read_program(cx, source);
        choose_outputs(cx, program, sized);
    } else if (is_onnx || has_extension(source->name, ".tflite")) {
        struct model_source own = *sized;
        own.offers.may_be_for_later = compiler->sequel.name || compiler->gradients.count;
        struct model model = (is_onnx ? import_onnx : import_tflite)(cx, &own);
        program = model.program;
        compiler->is_network = model.layer_count > 1;
    } else {
        fail(cx, FAULT_INPUT, "cannot tell what %s is: expected a .seg, .onnx or .tflite file, or a plan",
             source->name);
    }
    if (compiler->sequel.name)
        add_sequel(cx, program, &sequel);
    finish_head(cx, program, compiler->head);
    if (compiler->gradients.count)
        differentiate(cx, program, compiler->gradients.at, compiler->gradients.count);
    if (compiler->gives_true_shapes)
        add_true_shapes(cx, program);
    verify_program(cx, program, "loading");
    return program;
}

struct loading {
    clconv_compiler *compiler;
    struct size *size;
    bool has_others;
};

/* Each size has offers of its own, since a picture is fitted to its input. */
static void load_size(struct context *cx, void *argument)
{
    const struct loading *loading = argument;
    struct size *size = loading->size;
    struct model_source sized = loading->compiler->source;
    sized.text.defines = size->defines;
    sized.offers.at = arena_copy(cx, sized.offers.at, (size_t)sized.offers.count, sizeof *sized.offers.at);
    for (int i = 0; i < sized.offers.count; i++)
        sized.offers.at[i].may_not_fit = loading->has_others;
    if (!size->program)
        size->program = read_any(loading->compiler, &sized);
    if (loading->compiler->options.requantises_in_floats)
        requantise_in_floats(cx, size->program);
    attach_offers(cx, size, &sized);
}

static void load_sizes(clconv_compiler *compiler, struct sizes sizes)
{
    struct context *cx = &compiler->cx;
    EACH (size, size, sizes) {
        enum fault fault = context_run(cx, load_size, &(struct loading){compiler, size, sizes.count > 1});
        if (fault && sizes.count > 1)
            fail(cx, fault, "%s\n(at the size %s)", cx->message, size->name);
        if (fault)
            fail_again(cx);
    }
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
    if (!source->size)
        fail(&compiler->cx, FAULT_INPUT, "%s is empty", source->name);
    bool is_plan = clconvrt_is_plan(source->bytes, source->size) || has_extension(source->name, ".plan");
    struct sizes sizes = is_plan ? load_plan(compiler, source) : combine_lists(compiler);
    load_sizes(compiler, sizes);
    compiler->options.shares_weights = sizes.count > 1;
    adopt_sizes(compiler, sizes);
}

clconvrt_status clconv_load(clconv_compiler *compiler, const char *file_name, const void *bytes, size_t size,
                            clconvrt_error *error)
{
    return compiler_run(compiler, load, &(struct source){file_name, bytes, size}, error);
}

struct declaring {
    struct source file;
    const clconv_interface **result;
};

static void declare(clconv_compiler *compiler, void *argument)
{
    struct declaring *request = argument;
    if (compiler->source.text.name)
        fail(&compiler->cx, FAULT_INPUT, "declarations must be read before the source is loaded");
    request->file.name = format(&compiler->cx, "%s", request->file.name);
    request->file.entry = compiler->source.text.entry;
    *request->result = read_interface(&compiler->cx, &request->file);
}

clconvrt_status clconv_declare(clconv_compiler *compiler, const char *file_name, const void *bytes,
                               size_t size, const clconv_interface **interface, clconvrt_error *error)
{
    return compiler_run(compiler, declare, &(struct declaring){{file_name, bytes, size}, interface}, error);
}

static void set_sequel(clconv_compiler *compiler, void *argument)
{
    const struct source *given = argument;
    struct context *cx = &compiler->cx;
    if (compiler->program || compiler->sequel.name)
        fail(cx, FAULT_INPUT, "a source takes one sequel, before it is loaded");
    compiler->sequel = (struct source){format(cx, "%s", given->name),
                                       arena_copy(cx, given->bytes, given->size, 1), given->size};
}

clconvrt_status clconv_set_sequel(clconv_compiler *compiler, const char *file_name, const void *bytes,
                                  size_t size, clconvrt_error *error)
{
    return compiler_run(compiler, set_sequel, &(struct source){file_name, bytes, size}, error);
}

const clconv_signature *clconv_describe(const clconv_compiler *compiler)
{
    return compiler->size ? &compiler->size->signature : NULL;
}
