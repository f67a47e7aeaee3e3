/* A graph's inputs, and the settling of their open dimensions. */
#include "lib/import/onnx/onnx.h"

#include <inttypes.h>
#include <string.h>

/* The values of named dimensions. Converters give one name, such as "None", to dimensions that differ, so an
 * input that is given has its own shape. Its names settle only those that are not. */
struct dimensions {
    struct table defined;
    struct table seen; /* in the first input that was given with the name */
    struct table used;
};

static const char *name_of_dimension(const Onnx__TensorShapeProto__Dimension *dim)
{
    return dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM ? dim->dim_param : "";
}

/* From the file, or from `-D`. 0 if it is open. */
static int64_t known_extent(struct dimensions *dimensions, const Onnx__TensorShapeProto__Dimension *dim)
{
    if (dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE && dim->dim_value > 0)
        return dim->dim_value;
    table_visit(&dimensions->used, name_of_dimension(dim));
    return table_number(&dimensions->defined, name_of_dimension(dim));
}

static int64_t settle_dimension(struct importer *im, struct dimensions *dimensions,
                                const Onnx__ValueInfoProto *input, int position, const struct var *given)
{
    const Onnx__TensorShapeProto *shape = input->type->tensor_type->shape;
    const char *name = name_of_dimension(shape->dim[position]);
    int64_t extent = known_extent(dimensions, shape->dim[position]);
    if (extent)
        return extent;
    if (given && given->shape.count != (int)shape->n_dim)
        fail(im->cx, FAULT_INPUT, "wrong shape: input '%s' has %zu dimensions, but %s is %s", input->name,
             shape->n_dim, given->name, array_text(im->cx, given));
    if (given && *name && strcmp(name, "?") != 0 && !table_number(&dimensions->seen, name))
        table_add(&dimensions->seen, name, given->shape.at[position]);
    if (given || table_number(&dimensions->seen, name))
        return given ? given->shape.at[position] : table_number(&dimensions->seen, name);
    fail(im->cx, FAULT_INPUT, "dimension %d of input '%s' is open: give that input%s", position, input->name,
         *name ? format(im->cx, ", or a value with -D %s=N", name) : "");
}

static struct var *declare_input(struct importer *im, struct dimensions *dimensions,
                                 const Onnx__ValueInfoProto *input, struct binding_offer *offer)
{
    struct context *cx = im->cx;
    if (!input->type || input->type->value_case != ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE)
        fail(cx, FAULT_UNSUPPORTED, "input '%s' is not a tensor", input->name);
    const Onnx__TypeProto__Tensor *type = input->type->tensor_type;
    if (!type->shape && !offer)
        fail(cx, FAULT_INPUT, "the shape of input '%s' is open: give that input", input->name);
    if (type->shape && type->shape->n_dim > MAX_RANK)
        fail(cx, FAULT_UNSUPPORTED, "input '%s' is over the limit of %d dimensions", input->name, MAX_RANK);
    struct var declared = {.name = input->name, .type = onnx_scalar(cx, type->elem_type, input->name)};
    /* Only a picture heeds the rank of an input without a shape. */
    for (size_t d = 0; d < (type->shape ? type->shape->n_dim : 4); d++)
        PUSH(cx, declared.shape, type->shape ? known_extent(dimensions, type->shape->dim[d]) : 0);
    const struct var *given = offered_value(cx, offer, &declared);
    for (int d = 0; type->shape && d < declared.shape.count; d++)
        declared.shape.at[d] = settle_dimension(im, dimensions, input, d, given);
    return new_array(cx, input->name, declared.type, type->shape ? declared.shape : given->shape);
}

static struct dimensions defined_dimensions(struct context *cx, struct defines defines)
{
    struct dimensions dimensions = {{cx, .by_text = true}, {cx, .by_text = true}, {cx, .by_text = true}};
    for (int i = defines.count - 1; i >= 0; i--) {
        if (defines.at[i].value < 1)
            fail(cx, FAULT_INPUT, "dimension %s must be at least 1, not %" PRId64, defines.at[i].name,
                 defines.at[i].value);
        if (!table_number(&dimensions.defined, defines.at[i].name))
            table_add(&dimensions.defined, defines.at[i].name, defines.at[i].value);
    }
    return dimensions;
}

/* Older models list their initializers among the inputs too. */
void import_inputs(struct importer *im, const Onnx__GraphProto *graph)
{
    struct context *cx = im->cx;
    const Onnx__ValueInfoProto **inputs = NEW_ARRAY(cx, const Onnx__ValueInfoProto *, graph->n_input);
    const char **names = NEW_ARRAY(cx, const char *, graph->n_input);
    int count = 0;
    for (size_t i = 0; i < graph->n_input; i++) {
        if (!graph->input[i]->name)
            fail(cx, FAULT_INPUT, "%s has an input without a name", im->source->text.name);
        if (!table_get(&im->initializers, graph->input[i]->name)) {
            inputs[count] = graph->input[i];
            names[count++] = graph->input[i]->name;
        }
    }
    struct defines defines = im->source->text.defines;
    struct dimensions dimensions = defined_dimensions(cx, defines);
    struct binding_offer **offers = match_offers(cx, im->source->offers, names, count);
    struct var **arrays = NEW_ARRAY(cx, struct var *, count);
    for (int given = 1; given >= 0; given--)
        for (int i = 0; i < count; i++)
            if ((offers[i] != NULL) == given)
                arrays[i] = declare_input(im, &dimensions, inputs[i], offers[i]);
    for (int i = 0; i < count; i++) {
        if (table_get(&im->tensors, names[i]))
            fail(cx, FAULT_INPUT, "%s has two inputs named '%s'", im->source->text.name, names[i]);
        struct var *input = arrays[i];
        const struct var *given = offered_value(cx, offers[i], input);
        if (shape_elements(input->shape))
            PUSH(cx, im->program->params, input);
        if (given)
            require_input_shape(cx, input, given);
        table_put(&im->tensors, input->name, input);
        table_put(&im->known.offers, input, given);
    }
    for (int i = 0; i < defines.count; i++)
        if (!table_number(&dimensions.used, defines.at[i].name))
            fail(cx, FAULT_INPUT, "%s has no open dimension named '%s'", im->source->text.name,
                 defines.at[i].name);
}
