/* The values that a caller gives to a source's inputs. */
#include "lib/driver/compiler.h"

_Static_assert((int)CLCONVRT_F64 == (int)TYPE_F64 && CLCONVRT_MAX_RANK == MAX_RANK,
               "tensors mirror the IR's arrays");

struct shape shape_of_tensor(struct context *cx, const clconvrt_tensor *tensor)
{
    return (struct shape){arena_copy(cx, tensor->dims, (size_t)tensor->rank, sizeof *tensor->dims),
                          tensor->rank};
}

struct given {
    const char *name;
    const clconvrt_tensor *tensor; /* or else a file */
    const char *file_name;
    const void *bytes;
    size_t size;
    const clconv_picture *picture; /* or a picture */
};

static struct var *copy_tensor(struct context *cx, const struct given *offer)
{
    size_t bytes = clconvrt_tensor_bytes(offer->tensor);
    if (!bytes || !offer->bytes)
        fail(cx, FAULT_INPUT, "an input needs a valid type, dimensions of at least 1, and data");
    struct var *array = new_array(cx, "the value given", (enum scalar)offer->tensor->type,
                                  shape_of_tensor(cx, offer->tensor));
    array->data = arena_copy(cx, offer->bytes, bytes, 1);
    return array;
}

static void bind(clconv_compiler *compiler, void *argument)
{
    struct context *cx = &compiler->cx;
    const struct given *offer = argument;
    if (compiler->program)
        fail(cx, FAULT_INPUT, "inputs must be bound before the source is loaded");
    struct binding_offer binding = {offer->name ? format(cx, "%s", offer->name) : NULL};
    if (offer->picture)
        binding.picture = copy_picture(cx, offer->picture);
    else if (offer->tensor)
        binding.value = copy_tensor(cx, offer);
    else
        binding.value = (has_extension(offer->file_name, ".pb") ? read_onnx_tensor : read_npy)(
            cx, format(cx, "%s", offer->file_name), offer->bytes, offer->size);
    PUSH(cx, compiler->source.offers, binding);
}

clconvrt_status clconv_bind(clconv_compiler *compiler, const clconvrt_tensor *tensor, const void *data,
                            clconvrt_error *error)
{
    return compiler_run(compiler, bind, &(struct given){tensor->name, tensor, .bytes = data}, error);
}

clconvrt_status clconv_bind_file(clconv_compiler *compiler, const char *name, const char *file_name,
                                 const void *bytes, size_t size, clconvrt_error *error)
{
    return compiler_run(compiler, bind, &(struct given){name, NULL, file_name, bytes, size}, error);
}

clconvrt_status clconv_bind_picture(clconv_compiler *compiler, const char *name,
                                    const clconv_picture *picture, clconvrt_error *error)
{
    return compiler_run(compiler, bind, &(struct given){name, .picture = picture}, error);
}

static struct binding_offers without_empty(struct context *cx, struct binding_offers offers)
{
    struct binding_offers kept = {0};
    for (int i = 0; i < offers.count; i++)
        if (shape_elements(offers.at[i].value->shape))
            PUSH(cx, kept, offers.at[i]);
    return kept;
}

void describe_outputs(struct context *cx, struct size *size)
{
    struct vars arrays = size->program->outputs;
    clconvrt_tensor *outputs = NEW_ARRAY(cx, clconvrt_tensor, arrays.count);
    for (int i = 0; i < arrays.count; i++)
        outputs[i] = tensor_of(arrays.at[i]);
    size->inexact = find_inexact(cx, size->program);
    size->signature.output_count = arrays.count;
    size->signature.outputs = outputs;
}

static void attach_input(struct context *cx, struct size *size, struct var *input,
                         struct binding_offer *offer)
{
    bool fits = offered_value(cx, offer, input);
    /* Every size needs its constants. */
    if (fits || (offer && input->constant))
        input->data = data_for_input(cx, input, offer->value);
    else if (offer)
        size->signature.takes_inputs = false;
    if (fits && !size->signature.view)
        size->signature.view = offer->view;
    PUSH(cx, size->offered, offer ? (struct var *)offer->value : NULL);
}

void attach_offers(struct context *cx, struct size *size, const struct model_source *source)
{
    EACH (var, param, size->program->params)
        if (!param->built_in)
            PUSH(cx, size->inputs, param);
    int count = size->inputs.count;
    const char **names = NEW_ARRAY(cx, const char *, count);
    for (int i = 0; i < count; i++)
        names[i] = size->inputs.at[i]->name;
    /* A model may take an empty list, such as no axes, as an input. It makes no parameter of that. */
    struct binding_offers offers = source->offers;
    bool is_model = has_extension(source->text.name, ".onnx") || has_extension(source->text.name, ".tflite");
    if (size->program->body.count && is_model)
        offers = without_empty(cx, offers);
    struct binding_offer **matches = match_offers(cx, offers, names, count);

    size->described_inputs = NEW_ARRAY(cx, clconv_input, count);
    size->signature = (clconv_signature){count, .inputs = size->described_inputs, .takes_inputs = true};
    for (int i = 0; i < count; i++) {
        struct var *input = size->inputs.at[i];
        attach_input(cx, size, input, matches[i]);
        size->described_inputs[i] = (clconv_input){tensor_of(input), input->constant, input->data};
    }
    describe_outputs(cx, size);
}

/* Most wide integers are small, as labels, counts and shifts are. The rest have any size, or are an extreme.
 */
static uint64_t seeded_bits(enum scalar type, uint64_t bits)
{
    int width = 8 * scalar_bytes(type);
    uint64_t more = hash_mix(hash_mix(bits, 1), bits);
    if (width == 8)
        return bits >> 32;
    if ((bits >> 16) % 32 == 0)
        return (uint64_t)(more >> 40 & 1 ? scalar_range(type).lo : scalar_range(type).hi);
    if ((bits >> 16) % 32 < 4)
        return (uint64_t)(wrap_integer(type, more ^ more >> 32) >> (bits >> 32) % (uint64_t)width);
    return (bits >> 32) % 40 - (is_signed(type) ? 8 : 0);
}

/* Floats lie in -1..1. */
static union number seeded_number(enum scalar type, uint64_t bits)
{
    if (is_float(type))
        return (union number){.f = round_float(type, (double)(bits >> 11) * 0x1p-52 - 1)};
    return (union number){.i = wrap_integer(type, seeded_bits(type, bits))};
}

static void fill_size(struct context *cx, struct size *size, uint64_t seed)
{
    for (int i = 0; i < size->inputs.count; i++) {
        struct var *input = size->inputs.at[i];
        if (input->data)
            continue;
        void *data = arena_alloc(cx, (size_t)array_bytes(input), 1);
        uint64_t stream = hash_mix(hash_mix(1, seed), (uint64_t)i);
        int64_t count = shape_elements(input->shape);
        for (int64_t at = 0; at < count; at++)
            store_number(input->type, data, at,
                         seeded_number(input->type, hash_mix(hash_mix(stream, (uint64_t)at), stream)));
        input->data = size->described_inputs[i].data = data;
    }
}

static void fill_inputs(clconv_compiler *compiler, void *argument)
{
    require_loaded(compiler);
    EACH (size, size, compiler->sizes)
        fill_size(&compiler->cx, size, *(const uint64_t *)argument);
}

clconvrt_status clconv_fill_inputs(clconv_compiler *compiler, uint64_t seed, clconvrt_error *error)
{
    return compiler_run(compiler, fill_inputs, &seed, error);
}
