/* The values that a caller gives to a source's inputs. */
#include "lib/compiler.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

_Static_assert((int)CLCONVRT_F64 == (int)TYPE_F64 && CLCONVRT_MAX_RANK == MAX_RANK,
               "tensors mirror the IR's arrays");

struct shape shape_of_tensor(struct context *cx, const clconvrt_tensor *tensor)
{
    return (struct shape){arena_copy(cx, tensor->dims, (size_t)tensor->rank, sizeof *tensor->dims),
                          tensor->rank};
}

clconvrt_tensor tensor_of(const struct var *array)
{
    clconvrt_tensor tensor = {array->name, (clconvrt_type)array->type, array->shape.count};
    for (int d = 0; d < tensor.rank; d++)
        tensor.dims[d] = array->shape.at[d];
    return tensor;
}

struct offer {
    const char *name;
    const clconvrt_tensor *tensor; /* or else a file */
    const char *file_name;
    const void *bytes;
    size_t size;
    const clconv_picture *picture; /* or a picture */
};

static struct var *copy_tensor(struct context *cx, const struct offer *offer)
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
    const struct offer *offer = argument;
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
    return compiler_run(compiler, bind, &(struct offer){tensor->name, tensor, .bytes = data}, error);
}

clconvrt_status clconv_bind_file(clconv_compiler *compiler, const char *name, const char *file_name,
                                 const void *bytes, size_t size, clconvrt_error *error)
{
    return compiler_run(compiler, bind, &(struct offer){name, NULL, file_name, bytes, size}, error);
}

clconvrt_status clconv_bind_picture(clconv_compiler *compiler, const char *name,
                                    const clconv_picture *picture, clconvrt_error *error)
{
    return compiler_run(compiler, bind, &(struct offer){name, .picture = picture}, error);
}

static const char *join_names(struct context *cx, const char *const *names, int count)
{
    struct text text = {cx};
    for (int i = 0; i < count; i++)
        text_printf(&text, "%s%s", i ? ", " : "", names[i]);
    return count ? text.bytes : "none";
}

static int position_for(struct context *cx, const struct binding_offer *offer, const char *const *names,
                        int count, struct binding_offer *const *taken)
{
    for (int i = 0; i < count; i++) {
        if (offer->name ? strcmp(names[i], offer->name) != 0 : taken[i] != NULL)
            continue;
        if (taken[i])
            fail(cx, FAULT_INPUT, "input '%s' is given twice", offer->name);
        return i;
    }
    if (offer->name)
        fail(cx, FAULT_INPUT, "there is no input named '%s'; the inputs: %s", offer->name,
             join_names(cx, names, count));
    fail(cx, FAULT_INPUT, "%s is one input too many; the inputs: %s",
         offer->picture ? offer->picture->file_name : offer->value->name, join_names(cx, names, count));
}

struct binding_offer **match_offers(struct context *cx, struct binding_offers offers,
                                    const char *const *names, int count)
{
    struct binding_offer **matches = NEW_ARRAY(cx, struct binding_offer *, count);
    for (int named = 1; named >= 0; named--)
        for (int i = 0; i < offers.count; i++)
            if ((offers.at[i].name != NULL) == named)
                matches[position_for(cx, &offers.at[i], names, count, matches)] = &offers.at[i];
    return matches;
}

const struct var *offered_value(struct context *cx, struct binding_offer *offer, const struct var *input)
{
    if (offer && !offer->value)
        offer->value = fit_picture(cx, offer->picture, input);
    return offer ? offer->value : NULL;
}

static struct binding_offers without_empty(struct context *cx, struct binding_offers offers)
{
    struct binding_offers kept = {0};
    for (int i = 0; i < offers.count; i++)
        if (shape_elements(offers.at[i].value->shape))
            PUSH(cx, kept, offers.at[i]);
    return kept;
}

static bool equals_integer(double real, int64_t integer)
{
    return real == (double)integer && real < 0x1p63 && (int64_t)real == integer;
}

/* A float may be rounded to a narrower float. No other value may change. */
static bool is_kept(enum scalar from, union number given, enum scalar to, union number taken)
{
    if (is_float(from))
        return is_float(to) ? !isinf(taken.f) || isinf(given.f) : equals_integer(given.f, taken.i);
    return is_float(to) ? equals_integer(taken.f, given.i) : taken.i == given.i;
}

static const void *converted(struct context *cx, const struct var *input, const struct var *value)
{
    void *data = arena_alloc(cx, (size_t)array_bytes(input), 1);
    for (int64_t i = 0, count = shape_elements(input->shape); i < count; i++) {
        union number given = load_number(value->type, value->data, i);
        union number taken = convert_number(input->type, value->type, given);
        if (!is_kept(value->type, given, input->type, taken))
            fail(cx, FAULT_INPUT,
                 "input '%s' is %s, but %s is %s, and converting it would change element %" PRId64,
                 input->name, scalar_name(input->type), value->name, scalar_name(value->type), i);
        store_number(input->type, data, i, taken);
    }
    return data;
}

void require_input_shape(struct context *cx, const struct var *input, const struct var *value)
{
    if (!shapes_equal(input->shape, value->shape))
        fail(cx, FAULT_INPUT, "wrong shape: input '%s' is %s, but %s is %s", input->name,
             type_text(cx, input->type, input->shape), value->name, type_text(cx, value->type, value->shape));
}

const void *data_for_input(struct context *cx, const struct var *input, const struct var *value)
{
    require_input_shape(cx, input, value);
    return input->type == value->type ? value->data : converted(cx, input, value);
}

void attach_inputs(clconv_compiler *compiler)
{
    struct context *cx = &compiler->cx;
    const struct program *program = compiler->program;
    EACH (var, param, program->params)
        if (!param->built_in)
            PUSH(cx, compiler->inputs, param);
    int count = compiler->inputs.count;
    const char **names = NEW_ARRAY(cx, const char *, count);
    for (int i = 0; i < count; i++)
        names[i] = compiler->inputs.at[i]->name;
    /* An ONNX model may take an empty list, such as no axes, as an input. It makes no parameter of that. */
    struct binding_offers offers = compiler->source.offers;
    if (compiler->program->body.count && has_extension(compiler->source.text.name, ".onnx"))
        offers = without_empty(cx, offers);
    struct binding_offer **matches = match_offers(cx, offers, names, count);

    compiler->described_inputs = NEW_ARRAY(cx, clconv_input, count);
    for (int i = 0; i < count; i++) {
        struct var *input = compiler->inputs.at[i];
        if (matches[i])
            input->data = data_for_input(cx, input, offered_value(cx, matches[i], input));
        compiler->described_inputs[i] = (clconv_input){tensor_of(input), input->constant, input->data};
    }
    clconvrt_tensor *outputs = NEW_ARRAY(cx, clconvrt_tensor, program->outputs.count);
    for (int i = 0; i < program->outputs.count; i++)
        outputs[i] = tensor_of(program->outputs.at[i]);
    compiler->signature =
        (clconv_signature){count, program->outputs.count, compiler->described_inputs, outputs};
}

/* Floats lie in -1..1. Bytes take any value; wider integers stay small, as labels, counts and shifts do. */
static union number seeded_number(enum scalar type, uint64_t bits)
{
    if (is_float(type))
        return (union number){.f = round_float(type, (double)(bits >> 11) * 0x1p-52 - 1)};
    return (union number){.i = wrap_integer(type, scalar_bytes(type) == 1
                                                      ? bits >> 32
                                                      : (bits >> 32) % 40 - (is_signed(type) ? 8 : 0))};
}

static void fill_inputs(clconv_compiler *compiler, void *argument)
{
    for (int i = 0; i < compiler->inputs.count; i++) {
        struct var *input = compiler->inputs.at[i];
        if (input->data)
            continue;
        void *data = arena_alloc(&compiler->cx, (size_t)array_bytes(input), 1);
        uint64_t stream = hash_mix(hash_mix(1, *(const uint64_t *)argument), (uint64_t)i);
        int64_t count = shape_elements(input->shape);
        for (int64_t at = 0; at < count; at++)
            store_number(input->type, data, at,
                         seeded_number(input->type, hash_mix(hash_mix(stream, (uint64_t)at), stream)));
        input->data = compiler->described_inputs[i].data = data;
    }
}

clconvrt_status clconv_fill_inputs(clconv_compiler *compiler, uint64_t seed, clconvrt_error *error)
{
    return compiler_run(compiler, fill_inputs, &seed, error);
}
