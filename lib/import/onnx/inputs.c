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
    struct table batches;  /* the names of leading dimensions */
    struct table repeated; /* within one input */
    struct table listed;
    struct text open; /* a `-D` option for each that is left */
};

static const Onnx__TensorShapeProto *declared_shape(const Onnx__ValueInfoProto *input)
{
    bool is_tensor = input->type && input->type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    return is_tensor ? input->type->tensor_type->shape : NULL;
}

static const char *given_name(const Onnx__TensorShapeProto__Dimension *dim)
{
    return dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM ? dim->dim_param : "";
}

/* A value whose type the file leaves out, as it may for an output, is called f32. */
clconv_declaration declaration_of(struct context *cx, const Onnx__ValueInfoProto *value)
{
    const Onnx__TensorShapeProto *shape = declared_shape(value);
    clconv_declaration declared = {{or_empty(value->name), CLCONVRT_F32, shape ? (int)shape->n_dim : -1}};
    if (value->type && value->type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE &&
        value->type->tensor_type->elem_type)
        declared.tensor.type =
            (clconvrt_type)onnx_scalar(cx, value->type->tensor_type->elem_type, declared.tensor.name);
    if (declared.tensor.rank > MAX_RANK)
        fail(cx, FAULT_UNSUPPORTED, "'%s' is over the limit of %d dimensions", declared.tensor.name,
             MAX_RANK);
    for (int d = 0; d < declared.tensor.rank; d++) {
        const Onnx__TensorShapeProto__Dimension *dim = shape->dim[d];
        bool is_fixed =
            dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE && dim->dim_value > 0;
        declared.tensor.dims[d] = is_fixed ? dim->dim_value : -1;
        declared.dimension_names[d] = *given_name(dim) ? given_name(dim) : NULL;
    }
    return declared;
}

static const char *positional_name(struct context *cx, const Onnx__ValueInfoProto *input, int position)
{
    return format(cx, "%s.%d", input->name, position);
}

static const char *dimension_name(struct context *cx, const Onnx__ValueInfoProto *input, int position)
{
    const char *name = given_name(declared_shape(input)->dim[position]);
    return *name && strcmp(name, "?") != 0 ? name : positional_name(cx, input, position);
}

/* From the file, or from `-D`. 0 if it is open. */
static int64_t known_extent(struct context *cx, struct dimensions *dimensions,
                            const Onnx__ValueInfoProto *input, int position)
{
    const Onnx__TensorShapeProto__Dimension *dim = declared_shape(input)->dim[position];
    if (dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE && dim->dim_value > 0)
        return dim->dim_value;
    const char *positional = positional_name(cx, input, position);
    table_visit(&dimensions->used, positional);
    table_visit(&dimensions->used, given_name(dim));
    int64_t extent = table_number(&dimensions->defined, positional);
    return extent ? extent : table_number(&dimensions->defined, given_name(dim));
}

/* The only dimension of a vector is a length rather than a batch. */
static void note_names(struct context *cx, struct dimensions *dimensions, const Onnx__ValueInfoProto *input)
{
    const Onnx__TensorShapeProto *shape = declared_shape(input);
    struct table own = {cx, .by_text = true};
    if (shape && shape->n_dim > 1)
        table_visit(&dimensions->batches, dimension_name(cx, input, 0));
    for (int d = 0; shape && d < (int)shape->n_dim; d++)
        if (!table_visit(&own, dimension_name(cx, input, d)))
            table_visit(&dimensions->repeated, dimension_name(cx, input, d));
}

static int64_t given_extent(struct context *cx, struct dimensions *dimensions,
                            const Onnx__ValueInfoProto *input, int position, const struct var *given)
{
    const char *name = dimension_name(cx, input, position);
    if (given->shape.count != (int)declared_shape(input)->n_dim)
        fail(cx, FAULT_INPUT, "wrong shape: input '%s' has %zu dimensions, but %s is %s", input->name,
             declared_shape(input)->n_dim, given->name, array_text(cx, given));
    if (!table_get(&dimensions->seen, name))
        table_put(&dimensions->seen, name, &given->shape.at[position]);
    return given->shape.at[position];
}

/* For an input that is not given. One that stays open is noted, and is 1 until that is reported. */
static int64_t implied_extent(struct context *cx, struct dimensions *dimensions,
                              const Onnx__ValueInfoProto *input, int position)
{
    const char *name = dimension_name(cx, input, position);
    const int64_t *seen = table_get(&dimensions->seen, name);
    if (seen)
        return *seen;
    bool is_repeated = table_number(&dimensions->repeated, name);
    if (table_number(&dimensions->batches, name) && (!position || !is_repeated))
        return 1;
    name = is_repeated ? positional_name(cx, input, position) : name;
    if (table_visit(&dimensions->listed, name))
        text_printf(&dimensions->open, " -D %.100s=N", name);
    return 1;
}

static struct var *declare_input(struct context *cx, struct dimensions *dimensions,
                                 const Onnx__ValueInfoProto *input, struct binding_offer *offer)
{
    if (!input->type || input->type->value_case != ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE)
        fail(cx, FAULT_UNSUPPORTED, "input '%s' is not a tensor", input->name);
    const Onnx__TypeProto__Tensor *type = input->type->tensor_type;
    if (type->shape && type->shape->n_dim > MAX_RANK)
        fail(cx, FAULT_UNSUPPORTED, "input '%s' is over the limit of %d dimensions", input->name, MAX_RANK);
    struct var declared = {.name = input->name, .type = onnx_scalar(cx, type->elem_type, input->name)};
    /* Only a picture heeds the rank of an input without a shape. */
    for (int d = 0; d < (type->shape ? (int)type->shape->n_dim : 4); d++)
        PUSH(cx, declared.shape, type->shape ? known_extent(cx, dimensions, input, d) : 0);
    const struct var *given = offered_value(cx, offer, &declared);
    if (!type->shape && !given)
        fail(cx, FAULT_INPUT, "the shape of input '%s' is open: give that input", input->name);
    for (int d = 0; type->shape && d < declared.shape.count; d++)
        if (!declared.shape.at[d])
            declared.shape.at[d] = given ? given_extent(cx, dimensions, input, d, given)
                                         : implied_extent(cx, dimensions, input, d);
    return new_array(cx, input->name, declared.type, type->shape ? declared.shape : given->shape);
}

static struct dimensions defined_dimensions(struct context *cx, struct defines defines)
{
    struct table none = {cx, .by_text = true};
    struct dimensions dimensions = {none, none, none, none, none, none, {cx}};
    for (int i = defines.count - 1; i >= 0; i--) {
        if (defines.at[i].value < 1)
            fail(cx, FAULT_INPUT, "dimension %s must be at least 1, not %" PRId64, defines.at[i].name,
                 defines.at[i].value);
        if (!table_number(&dimensions.defined, defines.at[i].name))
            table_add(&dimensions.defined, defines.at[i].name, defines.at[i].value);
    }
    return dimensions;
}

static void require_settled(struct importer *im, const struct dimensions *dimensions)
{
    const struct source *source = &im->source->text;
    for (int i = 0; i < source->defines.count; i++)
        if (!table_number(&dimensions->used, source->defines.at[i].name))
            fail(im->cx, FAULT_INPUT, "%s has no open dimension named '%s'%s%s", source->name,
                 source->defines.at[i].name, dimensions->open.size ? "; it needs" : "",
                 text_string(&dimensions->open));
    if (dimensions->open.size)
        fail(im->cx, FAULT_INPUT, "%s has open dimensions: give its inputs, or a value for each with%s",
             source->name, dimensions->open.bytes);
}

static void add_input(struct importer *im, struct var *input, struct binding_offer *offer)
{
    const struct var *given = offered_value(im->cx, offer, input);
    if (shape_elements(input->shape))
        PUSH(im->cx, im->program->params, input);
    if (given)
        require_input_shape(im->cx, input, given);
    if (given && given->data)
        table_put(&im->known.offers, input, given);
}

/* Older models list their initializers among the inputs too. */
struct vars import_inputs(struct importer *im, const Onnx__GraphProto *graph,
                          const struct table *initializers)
{
    struct context *cx = im->cx;
    struct dimensions dimensions = defined_dimensions(cx, im->source->text.defines);
    struct table distinct = {cx, .by_text = true};
    const char **names = NEW_ARRAY(cx, const char *, graph->n_input);
    struct shape places = {0};
    for (size_t i = 0; i < graph->n_input; i++) {
        const char *name = graph->input[i]->name;
        if (!name)
            fail(cx, FAULT_INPUT, "%s has an input without a name", im->source->text.name);
        if (table_get(initializers, name))
            continue;
        if (!table_visit(&distinct, name))
            fail(cx, FAULT_INPUT, "%s has two inputs named '%s'", im->source->text.name, name);
        note_names(cx, &dimensions, graph->input[i]);
        names[places.count] = name;
        PUSH(cx, places, (int64_t)i);
    }
    struct binding_offer **offers = match_offers(cx, im->source->offers, names, places.count);
    struct vars arrays = {NEW_ARRAY(cx, struct var *, graph->n_input), (int)graph->n_input};
    for (int given = 1; given >= 0; given--)
        for (int i = 0; i < places.count; i++)
            if ((offers[i] != NULL) == given)
                arrays.at[places.at[i]] =
                    declare_input(cx, &dimensions, graph->input[places.at[i]], offers[i]);
    for (int i = 0; i < places.count; i++)
        add_input(im, arrays.at[places.at[i]], offers[i]);
    require_settled(im, &dimensions);
    return arrays;
}
