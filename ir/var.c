#include "ir/var.h"

#include "ir/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct var *copy_var(struct context *cx, const struct var *var)
{
    struct var *copy = arena_copy(cx, var, 1, sizeof *var);
    copy->id = ++root_of(cx)->var_count;
    return copy;
}

struct var *new_var(struct context *cx, enum var_kind kind, const char *name, enum scalar type)
{
    struct var var = {.kind = kind, .name = name, .type = type, .range = scalar_range(type), .lanes = 1};
    return copy_var(cx, &var);
}

struct var *new_array(struct context *cx, const char *name, enum scalar type, struct shape shape)
{
    if (shape_elements(shape) > MAX_ELEMENTS)
        fail(cx, FAULT_UNSUPPORTED, "'%s' is %s, over the limit of %" PRId64 " elements in an array", name,
             type_text(cx, type, shape), MAX_ELEMENTS);
    struct var *array = new_var(cx, VAR_ARRAY, name, type);
    array->shape = (struct shape){shape.at, shape.count};
    return array;
}

struct var *new_axis(struct context *cx, const char *name, int64_t extent, enum role role)
{
    if (extent > MAX_ELEMENTS)
        fail(cx, FAULT_UNSUPPORTED, "an axis of %" PRId64 " points is over the limit of %" PRId64, extent,
             MAX_ELEMENTS);
    struct var *axis = new_var(cx, VAR_INDEX, name, TYPE_I32);
    axis->range = (struct interval){0, extent - 1};
    axis->role = role;
    return axis;
}

struct var *as_literal(struct var *array, const void *data)
{
    array->kind = VAR_LITERAL;
    array->constant = true;
    array->data = data;
    return array;
}

const char *role_name(enum role role)
{
    static const char *const names[] = {"serial", "group", "item", "unroll", "vector", "dot"};
    return names[role];
}

int64_t shape_elements(struct shape shape)
{
    int64_t elements = 1;
    for (int d = 0; d < shape.count; d++)
        elements = saturating_mul(elements, shape.at[d]);
    return elements;
}

static int ascending(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

void sort_numbers(struct shape numbers)
{
    qsort(numbers.at, (size_t)numbers.count, sizeof *numbers.at, ascending);
}

bool shapes_equal(struct shape a, struct shape b)
{
    return a.count == b.count && (!a.count || !memcmp(a.at, b.at, (size_t)a.count * sizeof *a.at));
}

struct shape shape_of_axes(struct context *cx, struct vars axes)
{
    struct shape shape = {0};
    EACH (var, axis, axes)
        PUSH(cx, shape, extent_of(axis));
    return shape;
}

struct vars axes_over(struct context *cx, struct shape shape)
{
    struct vars axes = {0};
    for (int d = 0; d < shape.count; d++)
        PUSH(cx, axes, new_axis(cx, format(cx, "i%d", d), shape.at[d], ROLE_SERIAL));
    return axes;
}

int64_t array_bytes(const struct var *array)
{
    return shape_elements(array->shape) * scalar_bytes(array->type);
}

const char *type_text(struct context *cx, enum scalar type, struct shape shape)
{
    struct text text = {cx};
    text_printf(&text, "%s", scalar_name(type));
    for (int d = 0; d < shape.count; d++)
        text_printf(&text, "%s%" PRId64 "%s", d ? ", " : "[", shape.at[d], d == shape.count - 1 ? "]" : "");
    return text.bytes;
}

const char *array_text(struct context *cx, const struct var *array)
{
    return type_text(cx, array->type, array->shape);
}

struct vars one_var(struct context *cx, struct var *var)
{
    return (struct vars){arena_copy(cx, &var, 1, sizeof var), 1};
}

int vars_find(struct vars vars, const struct var *var)
{
    for (int i = 0; i < vars.count; i++)
        if (vars.at[i] == var)
            return i;
    return -1;
}

void vars_add_once(struct context *cx, struct vars *vars, struct var *var)
{
    if (!vars_has(*vars, var))
        PUSH(cx, *vars, var);
}

void vars_append(struct context *cx, struct vars *vars, struct vars more)
{
    EACH (var, var, more)
        PUSH(cx, *vars, var);
}

struct vars vars_slice(struct vars vars, int first, int end)
{
    return (struct vars){first < end ? vars.at + first : NULL, end - first};
}

struct vars vars_without(struct context *cx, struct vars vars, struct vars dropped)
{
    struct vars kept = {0};
    EACH (var, var, vars)
        if (!vars_has(dropped, var))
            PUSH(cx, kept, var);
    return kept;
}

struct vars vars_with_role(struct context *cx, struct vars axes, enum role role)
{
    struct vars chosen = {0};
    EACH (var, axis, axes)
        if (axis->role == role)
            PUSH(cx, chosen, axis);
    return chosen;
}

int64_t point_count(struct vars axes)
{
    int64_t points = 1;
    EACH (var, axis, axes)
        points = saturating_mul(points, extent_of(axis));
    return points;
}
