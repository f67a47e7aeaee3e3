/* Expands TFLite's sparse tensors. Their dimensions, and those of their blocks, form the levels of a tree. A
 * level is dense, or lists the children of each node above it as compressed rows. The values are the leaves,
 * in order. */
#include "lib/import/tflite/tflite.h"

#include <string.h>

enum { SPARSITY_ORDER, SPARSITY_BLOCKED, SPARSITY_LEVELS };
enum { LEVEL_FORMAT, LEVEL_SIZE, LEVEL_SEGMENTS_KIND, LEVEL_INDICES_KIND = 4 };
enum { LIST_OF_I32 = 1, LIST_OF_U16, LIST_OF_U8 };

struct level {
    int64_t extent;
    int64_t stride; /* in the dense tensor */
    bool is_dense;
    struct shape segments;
    struct shape indices;
};

struct expansion {
    struct context *cx;
    const struct var *array;
    struct level levels[2 * MAX_RANK];
    int depth;
    const char *values;
    int64_t value_bytes; /* that are left */
    int64_t visits;      /* that a sound tree may still need */
    char *dense;
};

static void require_sound(const struct expansion *x, bool holds)
{
    if (!holds)
        fail(x->cx, FAULT_INPUT, "tensor '%s' is sparse, and its indices do not fit its shape or its values",
             x->array->name);
}

/* A union: the kind of list is in `field`, and the list in the next. */
static struct shape read_list(struct flat_table level, int field)
{
    int64_t kind = flat_integer(level, field, TYPE_U8, 0);
    struct shape list = flat_integers(flat_child(level, field + 1), 0,
                                      kind == LIST_OF_U8    ? TYPE_U8
                                      : kind == LIST_OF_U16 ? TYPE_I16
                                                            : TYPE_I32);
    for (int i = 0; kind == LIST_OF_U16 && i < list.count; i++)
        list.at[i] &= UINT16_MAX;
    return list;
}

static void read_levels(struct expansion *x, struct flat_table sparsity)
{
    struct shape shape = x->array->shape;
    struct shape order = flat_integers(sparsity, SPARSITY_ORDER, TYPE_I32);
    struct shape blocked = flat_integers(sparsity, SPARSITY_BLOCKED, TYPE_I32);
    struct flat_vector stored = flat_list(sparsity, SPARSITY_LEVELS, 4);
    require_sound(x, blocked.count <= shape.count && order.count == shape.count + blocked.count &&
                         stored.count == order.count);
    x->depth = order.count;
    int level_of[2 * MAX_RANK] = {0}; /* each dimension, plus one */
    for (int i = 0; i < order.count; i++) {
        struct flat_table level = flat_item(stored, i);
        require_sound(x, order.at[i] >= 0 && order.at[i] < order.count && !level_of[order.at[i]]);
        x->levels[i] = (struct level){
            flat_integer(level, LEVEL_SIZE, TYPE_I32, 0), 0, !flat_integer(level, LEVEL_FORMAT, TYPE_U8, 0),
            read_list(level, LEVEL_SEGMENTS_KIND), read_list(level, LEVEL_INDICES_KIND)};
        level_of[order.at[i]] = i + 1;
    }
    for (int d = 0; d < shape.count; d++) {
        x->levels[level_of[d] - 1].extent = shape.at[d];
        x->levels[level_of[d] - 1].stride = shape_elements(shape_slice(shape, d + 1, shape.count));
    }
    for (int b = 0; b < blocked.count; b++) {
        require_sound(x, blocked.at[b] >= 0 && blocked.at[b] < shape.count);
        struct level *within = &x->levels[level_of[shape.count + b] - 1];
        struct level *across = &x->levels[level_of[blocked.at[b]] - 1];
        require_sound(x, within->extent > 0 && across->extent % within->extent == 0);
        within->stride = across->stride;
        across->extent /= within->extent;
        across->stride *= within->extent;
    }
}

/* `node` counts among those of the level above `depth`, and its elements start at `offset`. */
static void expand(struct expansion *x, int depth, int64_t node, int64_t offset)
{
    int width = scalar_bytes(x->array->type);
    require_sound(x, x->visits-- > 0);
    if (depth == x->depth) {
        require_sound(x, (x->value_bytes -= width) >= 0);
        memcpy(x->dense + offset * width, x->values, (size_t)width);
        x->values += width;
        return;
    }
    const struct level *level = &x->levels[depth];
    require_sound(x, level->is_dense || node + 1 < level->segments.count);
    int64_t first = level->is_dense ? node * level->extent : level->segments.at[node];
    int64_t end = level->is_dense ? first + level->extent : level->segments.at[node + 1];
    for (int64_t child = first; child < end; child++) {
        require_sound(x, level->is_dense || (child >= 0 && child < level->indices.count));
        int64_t index = level->is_dense ? child - first : level->indices.at[child];
        require_sound(x, index >= 0 && index < level->extent);
        expand(x, depth + 1, child, offset + index * level->stride);
    }
}

const void *expand_sparse_tensor(struct context *cx, const struct var *array, struct flat_table sparsity,
                                 const void *values, int64_t value_bytes)
{
    struct expansion x = {cx, array, .values = values, .value_bytes = value_bytes};
    read_levels(&x, sparsity);
    x.visits = (x.depth + 1) * shape_elements(array->shape);
    x.dense = arena_alloc(cx, (size_t)array_bytes(array), 1);
    expand(&x, 0, 0, 0);
    return x.dense;
}
