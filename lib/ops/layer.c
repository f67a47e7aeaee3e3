#include "lib/ops/layer.h"

#include "ir/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void fail_layer(const struct layer *layer, enum fault fault, const char *format, ...)
{
    char what[800];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    fail(layer->cx, fault, "%.60s node '%.200s': %s", layer->kind, layer->name, what);
}

const char *shape_text(struct context *cx, struct shape shape)
{
    struct text text = {cx};
    for (int d = 0; d < shape.count; d++)
        text_printf(&text, "%s%" PRId64, d ? ", " : "", shape.at[d]);
    return format(cx, "[%s]", text_string(&text));
}

void require_types(const struct layer *layer, const struct var *array, int types)
{
    int type = array->type == TYPE_BOOL ? ON_BOOL : is_float(array->type) ? ON_FLOAT : ON_INTEGER;
    if (!(type & types))
        refuse_layer(layer, "'%s' is %s, expected %s", array->name, array_text(layer->cx, array),
                     types == ON_FLOAT     ? "floats"
                     : types == ON_INTEGER ? "integers"
                     : types == ON_BOOL    ? "bool"
                     : types == ON_BITS    ? "integers or bool"
                                           : "numbers");
}

void require_same_type(const struct layer *layer, const struct var *a, const struct var *b)
{
    if (a->type != b->type)
        refuse_layer(layer, "'%s' is %s and '%s' is %s, expected one type", a->name, scalar_name(a->type),
                     b->name, scalar_name(b->type));
}

void require_rank(const struct layer *layer, const struct var *array, int least, int most)
{
    if (array->shape.count < least || array->shape.count > most)
        refuse_layer(layer, "'%s' is %s, expected %s%d dimensions", array->name, array_text(layer->cx, array),
                     least == most                ? ""
                     : array->shape.count < least ? "at least "
                                                  : "at most ",
                     array->shape.count < least ? least : most);
}

void require_shape(const struct layer *layer, const char *role, const struct var *array, struct shape shape)
{
    if (!shapes_equal(array->shape, shape))
        refuse_layer(layer, "%s '%s' is %s, expected the shape %s", role, array->name,
                     array_text(layer->cx, array), shape_text(layer->cx, shape));
}

int resolve_axis(const struct layer *layer, int64_t axis, int rank)
{
    if (axis < -rank || axis >= rank)
        refuse_layer(layer, "axis %" PRId64 " is out of range for %d dimensions", axis, rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

static void require_rank_limit(const struct layer *layer, int rank)
{
    if (rank > MAX_RANK)
        fail_layer(layer, FAULT_UNSUPPORTED, "its result is over the limit of %d dimensions", MAX_RANK);
}

uint32_t resolve_axes(const struct layer *layer, struct shape axes, int rank)
{
    require_rank_limit(layer, rank);
    uint32_t mask = 0;
    for (int i = 0; i < axes.count; i++) {
        uint32_t bit = 1U << resolve_axis(layer, axes.at[i], rank);
        if (mask & bit)
            refuse_layer(layer, "axis %" PRId64 " is given twice", axes.at[i]);
        mask |= bit;
    }
    return mask;
}

struct shape copy_shape(struct context *cx, struct shape shape)
{
    struct shape copy = {0};
    for (int d = 0; d < shape.count; d++)
        PUSH(cx, copy, shape.at[d]);
    return copy;
}

struct shape shape_slice(struct shape shape, int first, int end)
{
    return first < end ? (struct shape){shape.at + first, end - first} : (struct shape){0};
}

struct shape joined_dimensions(struct context *cx, struct shape a, struct shape b)
{
    struct shape joined = copy_shape(cx, a);
    for (int d = 0; d < b.count; d++)
        PUSH(cx, joined, b.at[d]);
    return joined;
}

struct shape broadcast_shapes(const struct layer *layer, struct shape a, struct shape b)
{
    struct shape result = copy_shape(layer->cx, a.count > b.count ? a : b);
    struct shape shorter = a.count > b.count ? b : a;
    for (int d = 0; d < shorter.count; d++) {
        int64_t *extent = &result.at[result.count - shorter.count + d];
        if (*extent == 1)
            *extent = shorter.at[d];
        else if (shorter.at[d] != 1 && shorter.at[d] != *extent)
            refuse_layer(layer, "the shapes %s and %s do not broadcast", shape_text(layer->cx, a),
                         shape_text(layer->cx, b));
    }
    return result;
}

void require_result_shape(const struct layer *layer, struct shape shape)
{
    require_rank_limit(layer, shape.count);
    for (int d = 0; d < shape.count; d++)
        if (shape.at[d] < (layer->allows_empty ? 0 : 1))
            fail_layer(layer, shape.at[d] ? FAULT_INPUT : FAULT_UNSUPPORTED,
                       "its result would have the shape %s%s", shape_text(layer->cx, shape),
                       shape.at[d] ? "" : ", and empty tensors are not supported");
    if (shape_elements(shape) > MAX_ELEMENTS)
        fail_layer(layer, FAULT_UNSUPPORTED, "its result, %s, is over the limit of %" PRId64 " elements",
                   shape_text(layer->cx, shape), MAX_ELEMENTS);
}

struct vars result_axes(const struct layer *layer, struct shape shape)
{
    require_result_shape(layer, shape);
    return axes_over(layer->cx, shape);
}

struct var *add_nest(const struct layer *layer, struct vars axes, struct stmts body, struct expr *value)
{
    struct stmt *map = new_map(layer->cx, layer->name, axes, body, one_expr(layer->cx, value));
    PUSH(layer->cx, layer->program->body, map);
    return map->results.at[0];
}

struct var *add_map(const struct layer *layer, struct vars axes, struct expr *value)
{
    return add_nest(layer, axes, (struct stmts){0}, value);
}

struct expr *add_fold(struct context *cx, struct stmts *body, enum opcode op, struct vars folded,
                      struct expr *value)
{
    if (!folded.count)
        return value;
    struct exprs values = one_expr(cx, value);
    struct combiner *combiner = builtin_combiner(cx, op, values);
    struct stmt *reduce = new_reduce(cx, "acc", folded, combiner, (struct stmts){0}, values);
    PUSH(cx, *body, reduce);
    return make_scalar_read(cx, reduce->results.at[0]);
}

struct var *add_statement(const struct layer *layer, struct stmt stmt, struct shape shape)
{
    struct stmt *added = arena_copy(layer->cx, &stmt, 1, sizeof stmt);
    add_results(layer->cx, added, layer->name, shape);
    PUSH(layer->cx, layer->program->body, added);
    return added->results.at[0];
}

struct var *add_constant(const struct layer *layer, enum scalar type, struct shape shape, const void *data)
{
    struct var *array = new_array(layer->cx, layer->name, type, shape);
    array->constant = array->built_in = true;
    array->data = data;
    PUSH(layer->cx, layer->program->params, array);
    return array;
}

void add_output(const struct layer *layer, struct var *array)
{
    struct program *program = layer->program;
    if (vars_has(program->params, array) || vars_has(program->outputs, array)) {
        struct stmt *copy = new_copy(layer->cx, layer->name, array);
        PUSH(layer->cx, program->body, copy);
        array = copy->results.at[0];
    }
    array->name = layer->name;
    PUSH(layer->cx, program->outputs, array);
}

struct expr *read_broadcast(struct context *cx, struct var *array, struct exprs indices)
{
    if (array->constant && array->data && shape_elements(array->shape) == 1)
        return make_const(cx, array->type, load_number(array->type, array->data, 0));
    struct exprs own = {0};
    for (int d = 0; d < array->shape.count; d++)
        PUSH(cx, own,
             array->shape.at[d] == 1 ? make_index(cx, 0)
                                     : indices.at[indices.count - array->shape.count + d]);
    return make_read(cx, array, own, NULL);
}

struct expr *read_only_element(const struct layer *layer, struct var *array)
{
    if (shape_elements(array->shape) != 1)
        refuse_layer(layer, "'%s' is %s, expected one value", array->name, array_text(layer->cx, array));
    return read_broadcast(layer->cx, array, (struct exprs){0});
}

enum scalar working_type(enum scalar type)
{
    return type == TYPE_F16 ? TYPE_F32 : type;
}

struct expr *widened(struct context *cx, struct expr *e)
{
    return make_convert(cx, working_type(e->type), e);
}

struct expr *narrowed_index(struct context *cx, struct expr *index, int64_t limit)
{
    if (!interval_within(index->range, scalar_range(TYPE_I32)))
        index = make_clamp(cx, make_convert(cx, TYPE_I64, index), make_int(cx, TYPE_I64, -limit - 1),
                           make_int(cx, TYPE_I64, limit));
    return make_convert(cx, TYPE_I32, index);
}

struct expr *counted_index(struct context *cx, struct expr *index, int64_t extent)
{
    index = narrowed_index(cx, index, extent);
    return make_select(cx, make_binary_int(cx, OP_LT, index, 0), make_binary_int(cx, OP_ADD, index, extent),
                       index);
}

void require_indices(const struct layer *layer, const struct var *indices, struct shape extents)
{
    require_types(layer, indices, ON_INTEGER);
    for (int64_t i = 0, count = indices->constant && indices->data ? shape_elements(indices->shape) : 0;
         i < count; i++) {
        int64_t index = load_number(indices->type, indices->data, i).i;
        int64_t extent = extents.at[i % extents.count];
        if (index < -extent || index >= extent)
            refuse_layer(layer, "index %" PRId64 " is out of range for %" PRId64 " elements", index, extent);
    }
}
