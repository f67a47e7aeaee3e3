#include "codegen/plan/plan_writer.h"

#include "codegen/plan/preparation.h"
#include "runtime/plan_format.h"

#include <inttypes.h>

struct writer {
    struct context *cx;
    const struct module *module;
    struct preparation preparation;
    struct table read;   /* the arrays that a kernel loads, or changes atomically */
    struct vars tensors; /* inputs, then outputs */
    struct text records; /* the header, then everything up to the arguments */
    struct text arguments;
    struct text strings;
};

static uint32_t add_string(struct writer *w, const char *string)
{
    size_t offset = w->strings.size;
    text_append(&w->strings, string, strlen(string) + 1);
    return (uint32_t)offset;
}

static uint32_t blocks_of(const struct writer *w, int64_t bytes)
{
    if (bytes / PLAN_BLOCK > INT32_MAX)
        fail(w->cx, FAULT_UNSUPPORTED, "the plan's memory is over the limit of %" PRId64 " GiB",
             (int64_t)PLAN_BLOCK * 2);
    return (uint32_t)(bytes / PLAN_BLOCK);
}

/* 0 for an array that is not an input or an output, and for NULL. */
static uint32_t tensor_buffer(const struct writer *w, const struct var *array)
{
    int tensor = vars_find(w->tensors, array);
    return tensor < 0 ? 0 : PLAN_FIRST_TENSOR + (uint32_t)tensor;
}

static struct table find_read_arrays(struct context *cx, const struct module *module)
{
    struct table read = {cx};
    EACH (dispatch, launch, module->launches)
        EACH (var, array, launch->read)
            table_visit(&read, array);
    return read;
}

static void add_tensor(struct writer *w, struct var *array)
{
    struct shape shape = outward_shape(array);
    struct plan_tensor tensor = {add_string(w, array->name), array->type, (uint32_t)shape.count};
    for (int d = 0; d < shape.count; d++)
        tensor.dims[d] = (uint32_t)shape.at[d];
    if (vars_has(w->module->program->outputs, array))
        tensor.is_read = table_number(&w->read, array) > 0;
    else
        tensor.prepared_blocks = blocks_of(w, table_number(&w->preparation.bytes, array));
    text_append(&w->records, &tensor, sizeof tensor);
    PUSH(w->cx, w->tensors, array);
}

static void add_argument(struct writer *w, const struct var *array, bool is_image)
{
    struct plan_argument argument = {tensor_buffer(w, array),
                                     blocks_of(w, table_number(&w->module->offsets, array))};
    if (!argument.buffer)
        argument.buffer = array->constant ? PLAN_CONSTANTS : PLAN_ARENA;
    argument.prepared_from = tensor_buffer(w, table_get(&w->preparation.sole_inputs, array));
    argument.prepared_block = blocks_of(w, table_number(&w->preparation.offsets, array));
    if (is_image)
        argument.image_blocks = blocks_of(w, round_up(array_bytes(array), PLAN_BLOCK));
    text_append(&w->arguments, &argument, sizeof argument);
}

static void add_launch(struct writer *w, const struct dispatch *kernel, const struct table *places)
{
    struct plan_launch launch = {.name = add_string(w, kernel->origin->results.at[0]->name),
                                 .groups = (uint32_t)kernel->groups,
                                 .group_size = (uint32_t)kernel->group_size,
                                 .first_argument =
                                     (uint32_t)(w->arguments.size / sizeof(struct plan_argument)),
                                 .argument_count = (uint32_t)kernel->buffers.count};
    launch.sole_input = tensor_buffer(w, table_get(&w->preparation.sole_inputs, kernel));
    launch.kernel =
        places->count ? (uint32_t)table_number(places, kernel->function) : add_string(w, kernel->function);
    text_append(&w->records, &launch, sizeof launch);
    EACH (var, array, kernel->buffers)
        add_argument(w, array, vars_has(kernel->images, array));
}

struct plan_draft draft_plan(struct context *cx, const struct plan_contents *contents)
{
    const struct module *module = contents->module;
    const struct written_code *code = &contents->code;
    struct writer w = {cx,   module, find_preparation(cx, module), find_read_arrays(cx, module), {0}, {cx},
                       {cx}, {cx}};
    struct plan_header header = {.version = PLAN_VERSION,
                                 .macs = (uint64_t)contents->macs,
                                 .arena_bytes = (uint64_t)module->arena_bytes,
                                 .constant_bytes = (uint64_t)module->constant_bytes,
                                 .output_count = (uint32_t)module->program->outputs.count,
                                 .launch_count = (uint32_t)module->launches.count};
    memcpy(header.magic, PLAN_MAGIC, sizeof header.magic);
    text_append(&w.records, &header, sizeof header);
    EACH (var, param, module->program->params)
        if (!param->constant)
            add_tensor(&w, param);
    header.input_count = (uint32_t)w.tensors.count;
    EACH (var, output, module->program->outputs)
        add_tensor(&w, output);
    EACH (dispatch, launch, module->launches)
        add_launch(&w, launch, &code->places);
    header.argument_count = (uint32_t)(w.arguments.size / sizeof(struct plan_argument));
    header.target = add_string(&w, contents->target);
    header.extensions = add_string(&w, code->extensions);
    header.source = (uint32_t)w.strings.size;
    text_append(&w.strings, text_string(&code->bytes), code->bytes.size + 1);
    header.string_bytes = (uint32_t)w.strings.size;
    text_append(&w.records, w.arguments.bytes, w.arguments.size);
    text_append(&w.records, w.strings.bytes, w.strings.size);

    size_t constants_at = (size_t)round_up((int64_t)w.records.size, PLAN_BLOCK);
    header.size = constants_at + header.constant_bytes;
    char *bytes = arena_alloc(cx, (size_t)header.size, 1);
    memcpy(bytes, w.records.bytes, w.records.size);
    memcpy(bytes, &header, sizeof header);
    return (struct plan_draft){bytes, (size_t)header.size, bytes + constants_at};
}

void seal_plan(struct plan_draft draft)
{
    uint64_t checksum = plan_checksum(draft.bytes, draft.size);
    memcpy(draft.bytes + offsetof(struct plan_header, checksum), &checksum, sizeof checksum);
}
