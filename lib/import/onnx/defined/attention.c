/* Attention in ONNX's and ONNX Runtime's forms, and rotary embeddings. Each form brings its operands to
 * `q`, `k` and `v` of [batch, head, position, channel]. */
#include "lib/import/onnx/defined/expansion.h"

#include "lib/import/onnx/graph.h"

#include <inttypes.h>

enum { STANDARD_FORM, RUNTIME_FORM };

static int rank_of(const struct formulas *f, const char *name)
{
    return tensor_named(f, name)->shape.count;
}

static int64_t size_of(const struct formulas *f, const char *name, int axis)
{
    return tensor_named(f, name)->shape.at[axis];
}

static void split_heads(struct formulas *f, const char *name, const char *heads_attribute)
{
    const struct var *tensor = tensor_named(f, name);
    require_rank(f->node->layer, tensor, 3, 4);
    if (tensor->shape.count == 4)
        return;
    int64_t heads = int_attribute(f->node, heads_attribute, 0, 0);
    if (!heads || tensor->shape.at[2] % heads)
        refuse_node(f->node, "'%s' is %" PRId64 ", which does not divide the channels of %s", heads_attribute,
                    heads, array_text(f->node->cx, tensor));
    define(f, "%s = Transpose(Reshape(%s, [0, 0, %" PRId64 ", %" PRId64 "]), perm = [0, 2, 1, 3]);", name,
           name, heads, tensor->shape.at[2] / heads);
}

static void join_heads(struct formulas *f)
{
    define(f, "y = Reshape(Transpose(y, perm = [0, 2, 1, 3]), [0, 0, size(y, 1) * size(y, 3)]);");
}

/* Gives `keys` and `values` with the past in front, and its length as `offset`. */
static void join_past(struct formulas *f)
{
    if (!tensor_named(f, "past_keys") != !tensor_named(f, "past_values"))
        refuse_node(f->node, "it has only one of the past keys and the past values");
    define(f, tensor_named(f, "past_keys")
                  ? "keys = Concat(past_keys, k, axis = 2); values = Concat(past_values, v, axis = 2);"
                  : "keys = k; values = v;");
    define(f, "offset = size(keys, 2) - size(k, 2); k = keys; v = values;");
}

/* Gives `scores`. Adjacent heads of queries may share one of keys and values. */
static void compare_queries(struct formulas *f)
{
    expect_shape(f, "k", "[size(q, 0), size(k, 1), size(k, 2), size(q, 3)]");
    expect_shape(f, "v", "[size(q, 0), size(k, 1), size(k, 2), size(v, 3)]");
    int64_t heads = size_of(f, "q", 1);
    int64_t shared = size_of(f, "k", 1);
    if (!shared || heads % shared)
        refuse_node(f->node, "%" PRId64 " heads of keys do not divide %" PRId64 " of queries", shared, heads);
    for (const char *name = "kv"; *name && heads != shared; name++)
        define(f,
               "copies = Expand(Unsqueeze(%c, [2]), [size(q, 1) / size(%c, 1), 1, 1]);"
               "%c = Reshape(copies, [0, size(q, 1), size(%c, 2), size(%c, 3)]);",
               *name, *name, *name, *name, *name);
    /* To ONNX Runtime, 0 means the default too. */
    bool is_standard = f->node->variant == STANDARD_FORM;
    if (float_attribute(f->node, "scale", 0) == 0 && !(is_standard && ATTRIBUTE(f->node, "scale", FLOAT)))
        define(f, "scale = 1 / sqrt(f64(size(q, 3)));");
    define(f, "scores = MatMul(q, Transpose(k, perm = [0, 1, 3, 2])) * scale;");
}

/* Gives `query` and `key`: the positions of a score's two, in the whole sequence. */
static void number_positions(struct formulas *f)
{
    define(f, "key = iota(size(k, 2)); query = Unsqueeze(iota(size(q, 2)), [1]) + offset;");
}

/* Gives `allowed`, which may be `none`, and `bias`, from a mask of either kind that may stop short. */
static void read_mask(struct formulas *f)
{
    const struct var *mask = tensor_named(f, "mask");
    define(f, "allowed = none; bias = none;");
    if (!mask)
        return;
    bool is_bool = mask->type == TYPE_BOOL;
    define(f, is_bool ? "filler = 0;" : "mask = like(mask, q); filler = -inf;");
    require_rank(f->node->layer, mask, 1, 4);
    if (mask->shape.at[mask->shape.count - 1] < size_of(f, "k", 2))
        define(f, "mask = Pad(mask, [0, size(k, 2) - size(mask, -1)], like(filler, mask), [-1]);");
    expect_broadcast(f, "mask", "scores");
    define(f, "%s = mask;", is_bool ? "allowed" : "bias");
}

/* True if some query may be left without any key. */
static bool limit_keys(struct formulas *f)
{
    const struct onnx_node *node = f->node;
    bool has_lengths = tensor_named(f, "lengths");
    expect_shape(f, "lengths", "[size(q, 0)]");
    if (has_lengths)
        define(f, "lengths = Reshape(i32(min(max(lengths, 0), 1073741824)), [-1, 1, 1, 1]);"
                  "offset = lengths - size(q, 2);");
    number_positions(f);
    if (has_lengths)
        define(f, "allowed = allowed & key < lengths;");
    if (int_attribute(node, "is_causal", 0, 0))
        define(f, "allowed = allowed & key <= query;");
    int64_t left = int_attribute(node, "left_window_size", -1, -1);
    int64_t right = int_attribute(node, "right_window_size", -1, -1);
    if (left >= 0)
        define(f, "allowed = allowed & query - key <= %" PRId64 ";", left);
    if (right >= 0)
        define(f, "allowed = allowed & key - query <= %" PRId64 ";", right);
    return has_lengths || left >= 0 || tensor_named(f, "mask");
}

static void expand_attention(const struct onnx_node *node)
{
    enum { SCALED, CAPPED, BIASED, WEIGHTS };
    static const char *const stages[] = {"scores", "capped", "biased", "weights"};
    struct formulas *f = begin_expansion(node);
    bool has_joined_heads = rank_of(f, "q") == 3;
    split_heads(f, "q", "q_num_heads");
    split_heads(f, "k", "kv_num_heads");
    split_heads(f, "v", "kv_num_heads");
    define(f, "v = like(v, q); past_values = like(past_values, q);");
    if (tensor_named(f, "past_keys") && tensor_named(f, "lengths"))
        refuse_node(node, "it has both a past and the lengths of a cache");
    join_past(f);
    compare_queries(f);
    define(f, float_attribute(node, "softcap", 0) > 0 ? "capped = softcap * tanh(scores / softcap);"
                                                      : "capped = scores;");
    read_mask(f);
    bool may_see_nothing = limit_keys(f);
    define(f, "biased = where(allowed, capped + bias, -inf); weights = Softmax(biased, axis = -1);"
              "y = MatMul(weights, v);");
    if (may_see_nothing)
        define(f,
               "open = allowed%s; sees = ReduceMax(open, [-1]);"
               "y = where(sees, y, 0); weights = where(sees, weights, 0);",
               tensor_named(f, "bias") ? " & bias != -inf" : "");
    int64_t stage = int_attribute(node, "qk_matmul_output_mode", SCALED, SCALED);
    if (stage > WEIGHTS)
        refuse_node(node, "'qk_matmul_output_mode' is %" PRId64 ", expected 0 to %d", stage, WEIGHTS);
    define(f, "shown = %s;", stages[stage]);
    if (has_joined_heads)
        join_heads(f);
    end_expansion(f);
}

static void apply_modifier(struct formulas *f, const char *attribute, const char *name)
{
    const struct onnx_node *node = f->node;
    if (!ATTRIBUTE(node, attribute, GRAPH))
        return;
    int64_t precision = int_attribute(node, "softmax_precision", 0, 0);
    if (precision)
        define(f, "%s = %s(%s);", name, scalar_name(onnx_scalar(node->cx, precision, node->name)), name);
    struct vars results = import_subgraph(node, attribute, one_var(node->cx, tensor_named(f, name)));
    if (results.count != 1 || !is_tensor(node->importer, results.at[0]))
        refuse_node(node, "'%s' does not give one tensor", attribute);
    bind_tensor(f, "modified", results.at[0]);
    expect_shape(f, "modified", "Shape(scores)");
    define(f, "%s = like(modified, q);", name);
}

static void expand_flex_attention(const struct onnx_node *node)
{
    struct formulas *f = begin_expansion(node);
    for (size_t i = 0; i < 3; i++)
        require_rank(node->layer, node_input(node, i), 4, 4);
    compare_queries(f);
    apply_modifier(f, "score_mod", "scores");
    define(f, "weights = Softmax(scores, axis = -1);");
    apply_modifier(f, "prob_mod", "weights");
    end_expansion(f);
}

/* ONNX Runtime's mask holds lengths, ends and then starts, or 0 for each key to ignore. */
static void read_padding_mask(struct formulas *f)
{
    const struct var *mask = tensor_named(f, "mask");
    define(f, "allowed = none;");
    if (!mask)
        return;
    if (mask->shape.count == 2 || mask->shape.count == 3)
        define(f, "allowed = Unsqueeze(mask > 0, %s);", mask->shape.count == 2 ? "[1, 2]" : "[1]");
    else if (shapes_equal(mask->shape, SHAPE(f->node->cx, size_of(f, "q", 0))))
        define(f, "allowed = like(key, mask) < Reshape(mask, [-1, 1, 1, 1]);");
    else if (shapes_equal(mask->shape, SHAPE(f->node->cx, 2 * size_of(f, "q", 0))))
        define(f, "ends, starts = Split(Reshape(mask, [-1, 1, 1, 1]), num_outputs = 2);"
                  "allowed = like(key, mask) < ends & like(key, mask) >= starts;");
    else
        fail_layer(f->node->layer, FAULT_UNSUPPORTED, "a mask of %s is not supported",
                   array_text(f->node->cx, mask));
    expect_broadcast(f, "allowed", "scores");
}

/* Its padding only lowers a score, so a query without keys still gets an average. */
static void attend_with_padding(struct formulas *f)
{
    split_heads(f, "q", "num_heads");
    split_heads(f, "k", "num_heads");
    split_heads(f, "v", "num_heads");
    join_past(f);
    compare_queries(f);
    number_positions(f);
    read_padding_mask(f);
    expect_broadcast(f, "score_bias", "scores");
    define(f, "scores = where(allowed, scores + score_bias, scores + score_bias + mask_filter_value);");
    if (int_attribute(f->node, "unidirectional", 0, 0) && size_of(f, "q", 2) > 1)
        define(f, "scores = where(key <= query, scores, -inf);");
    define(f, "y = MatMul(Softmax(scores, axis = -1), v);");
    join_heads(f);
}

static void expand_multi_head_attention(const struct onnx_node *node)
{
    struct formulas *f = begin_expansion(node);
    if (!tensor_named(f, "k") || !tensor_named(f, "v") || wants_output(node, 3))
        fail_layer(node->layer, FAULT_UNSUPPORTED,
                   "packed operands and the output of scores are not supported");
    require_rank(node->layer, node_input(node, 0), 3, 3);
    if (tensor_named(f, "bias"))
        define(f, "q = q + Slice(bias, [0], [size(q, 2)]);");
    if (tensor_named(f, "bias") && rank_of(f, "k") == 3)
        define(f, "k = k + Slice(bias, [size(q, 2)], [2 * size(q, 2)]);"
                  "v = v + Slice(bias, [2 * size(q, 2)], [size(bias, 0)]);");
    attend_with_padding(f);
    end_expansion(f);
}

static void expand_projected_attention(const struct onnx_node *node)
{
    struct formulas *f = begin_expansion(node);
    if (int_attribute(node, "do_rotary", 0, 0) || int_attribute(node, "past_present_share_buffer", 0, 0))
        fail_layer(node->layer, FAULT_UNSUPPORTED,
                   "'do_rotary' and 'past_present_share_buffer' are not supported");
    require_rank(node->layer, node_input(node, 0), 3, 3);
    require_rank(node->layer, node_input(node, 1), 2, 2);
    const int64_t *widths = ints_attribute(node, "qkv_hidden_sizes", 3, size_of(f, "w", 1) / 3, 1);
    bind_list(f, "widths", SHAPE(node->cx, widths[0], widths[1], widths[2]));
    define(f, "q, k, v = Split(MatMul(x, w) + bias, widths, axis = 2);");
    if (tensor_named(f, "past"))
        define(f, "past_keys = Gather(past, 0); past_values = Gather(past, 1);");
    attend_with_padding(f);
    if (wants_output(node, 1))
        define(f, "present = Concat(Unsqueeze(keys, [0]), Unsqueeze(values, [0]), axis = 0);");
    end_expansion(f);
}

/* Channels turn in pairs: neighbours, or one from each half. Those after `turned` stay. */
static void expand_rotary_embedding(const struct onnx_node *node)
{
    struct formulas *f = begin_expansion(node);
    bool has_joined_heads = rank_of(f, "x") == 3;
    split_heads(f, "x", "num_heads");
    int64_t turned = int_attribute(node, "rotary_embedding_dim", 0, 0);
    turned = turned ? turned : size_of(f, "x", 3);
    if (turned % 2 || turned > size_of(f, "x", 3))
        refuse_node(node, "it cannot turn %" PRId64 " of %" PRId64 " channels in pairs", turned,
                    size_of(f, "x", 3));
    bind_integer(f, "turned", turned);
    if (tensor_named(f, "positions"))
        define(f, "cos = Gather(cos, positions); sin = Gather(sin, positions);");
    expect_shape(f, "cos", "[size(cos, 0), size(cos, 1), turned / 2]");
    expect_shape(f, "sin", "Shape(cos)");
    bool interleaves = int_attribute(node, "interleaved", 0, 0);
    define(f, "pair_axis = %d; pairs = Reshape(Slice(x, [0], [turned], [3]), [0, 0, 0, %s]);",
           interleaves ? 4 : 3, interleaves ? "turned / 2, 2" : "2, turned / 2");
    define(f, "cos = Unsqueeze(cos, [1, pair_axis]); sin = Unsqueeze(sin, [1, pair_axis]);");
    expect_broadcast(f, "cos", "pairs");
    define(f,
           "a, b = Split(pairs, axis = pair_axis, num_outputs = 2);"
           "y = Reshape(Concat(a * cos - b * sin, a * sin + b * cos, axis = pair_axis), [0, 0, 0, turned]);"
           "y = Concat(y, Slice(x, [turned], [size(x, 3)], [3]), axis = 3);");
    if (has_joined_heads)
        join_heads(f);
    end_expansion(f);
}

const struct onnx_operator onnx_attention_definitions[] = {
    {"Attention", expand_attention,
     .definition =
         "(q, k, v, mask?: any, past_keys?, past_values?, lengths?: int; scale = 0.0, softcap = 0.0)"
         " -> (y, keys, values: v, shown)"},
    {"RotaryEmbedding", expand_rotary_embedding, .definition = "(x, cos, sin, positions?: int) -> (y)"},
    {"ai.onnx.preview.FlexAttention", expand_flex_attention,
     .definition = "(q, k, v; scale = 0.0) -> (y) y = MatMul(weights, v);"},
    {"com.microsoft.Attention", expand_projected_attention, RUNTIME_FORM,
     .definition = "(x, w, bias?, mask?: int, past?, score_bias?; scale = 0.0, mask_filter_value = -10000.0)"
                   " -> (y, present)"},
    {"com.microsoft.MultiHeadAttention", expand_multi_head_attention, RUNTIME_FORM,
     .definition = "(q, k?, v?, bias?, mask?: int, score_bias?, past_keys?, past_values?;"
                   " scale = 0.0, mask_filter_value = -10000.0) -> (y, keys, values)"},
    {NULL},
};
