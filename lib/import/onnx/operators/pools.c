/* ONNX's pools. */
#include "lib/import/onnx/operators/operators.h"

#include "lib/ops/pointwise.h"
#include "lib/ops/rows/norms.h"

#include <string.h>

struct pool read_pool(const struct onnx_node *node, struct var *input, bool channels_last)
{
    bool has_own_pads = !strcmp(string_attribute(node, "auto_pad", "NOTSET"), "NOTSET");
    struct pool pool = {input, channels_last,
                        .rounds_up = has_own_pads && int_attribute(node, "ceil_mode", 0, 0),
                        .keeps_nan = true, .counts_padding = int_attribute(node, "count_include_pad", 0, 0)};
    require_rank(node->layer, pool.input, 3, MAX_RANK);
    int rank = pool.input->shape.count - 2;
    const int64_t *kernel = ints_attribute(node, "kernel_shape", rank, 0, 1);
    if (!kernel[0])
        refuse_node(node, "'kernel_shape' is missing");
    for (int d = 0; d < rank; d++)
        pool.kernel[d] = kernel[d];
    node_windows(node, pool.input->shape.at + (channels_last ? 1 : 2), kernel, rank, false, pool.windows);
    return pool;
}

static void import_max_pool(const struct onnx_node *node)
{
    struct pool pool = read_pool(node, node_input(node, 0), false);
    struct var *maxima = build_max_pool(node->layer, &pool);
    set_output(node, 0, maxima);
    if (wants_output(node, 1))
        set_output(
            node, 1,
            build_max_pool_indices(node->layer, &pool, maxima, int_attribute(node, "storage_order", 0, 0)));
}

static void import_average_pool(const struct onnx_node *node)
{
    struct pool pool = read_pool(node, node_input(node, 0), false);
    require_types(node->layer, pool.input, ON_FLOAT);
    set_output(node, 0, build_average_pool(node->layer, &pool));
}

static void import_lp_pool(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    int64_t p = int_attribute(node, "p", 2, 1);
    require_types(node->layer, input, ON_FLOAT);
    struct pool pool = read_pool(node, build_absolute_power(node->layer, input, p), false);
    struct var *norms = build_root(node->layer, build_sum_pool(node->layer, &pool), p);
    set_output(node, 0, build_cast(node->layer, norms, input->type));
}

static void import_global_pool(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    struct reduced spatial = {UINT32_MAX << 2, true};
    require_rank(node->layer, input, 2, MAX_RANK);
    set_output(node, 0,
               node->variant == OP_MAX ? build_reduce(node->layer, OP_MAXIMUM, input, spatial)
               : node->variant == OP_POW
                   ? build_norm(node->layer, input, spatial, int_attribute(node, "p", 2, 1))
                   : build_mean(node->layer, input, spatial));
}

const struct onnx_operator onnx_pool_operators[] = {
    {"AveragePool", import_average_pool},
    {"GlobalAveragePool", import_global_pool, OP_ADD},
    {"GlobalLpPool", import_global_pool, OP_POW, .since = 2},
    {"GlobalMaxPool", import_global_pool, OP_MAX},
    {"LpPool", import_lp_pool, .since = 2},
    {"MaxPool", import_max_pool, .on_integers = move_integers},
    {NULL},
};
