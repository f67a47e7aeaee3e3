/* Layers that take the state of an earlier call, and give their own. */
#include "lib/import/onnx/defined/expansion.h"

#include "lib/import/onnx/control/control.h"

#include <inttypes.h>

static void expand_causal_conv(const struct onnx_node *node)
{
    static const char *const activations[] = {"none", "silu", "swish", NULL};
    struct formulas *f = begin_expansion(node);
    require_rank(node->layer, node_input(node, 0), 3, 3);
    expect_shape(f, "w", "[size(x, 1), 1, size(w, 2)]");
    bind_integer(f, "dilation", int_attribute(node, "dilation", 1, 1));
    define(f, "history = (size(w, 2) - 1) * dilation;");
    expect_shape(f, "past", "[size(x, 0), size(x, 1), history]");
    define(f, "all = %s;",
           tensor_named(f, "past") ? "Concat(past, x, axis = 2)" : "Pad(x, [history, 0], none, [2])");
    define(f, "y = %s;",
           optional_input(node, 0) ? "Conv(all, w, bias, group = size(x, 1), dilations = [dilation])" : "x");
    if (choice_attribute(node, "activation", activations))
        define(f, "y = Swish(y);");
    end_expansion(f);
}

/* Brings the operands to [batch, token, head of the state, rows, columns], where the state has a row for each
 * channel of a key and a column for each of a value. The queries that share a state are the rows of `q`. */
static void split_state_heads(struct formulas *f)
{
    const struct onnx_node *node = f->node;
    int64_t queries = int_attribute(node, "q_num_heads", 0, 1);
    int64_t keys = int_attribute(node, "kv_num_heads", 0, 1);
    int64_t values = int_attribute(node, "v_num_heads", 0, 0);
    if (!queries || !keys || queries % keys || (values && (queries != keys || values % keys)))
        refuse_node(node,
                    "its heads do not fit: %" PRId64 " of queries, %" PRId64 " of keys and %" PRId64
                    " of values",
                    queries, keys, values);
    bind_integer(f, "heads", values ? values : keys);
    expect_shape(f, "q", "[size(k, 0), size(k, 1), size(k, 2) / kv_num_heads * q_num_heads]");
    expect_shape(f, "v", "[size(k, 0), size(k, 1), size(v, 2)]");
    define(f,
           "rows = size(k, 2) / kv_num_heads; columns = size(v, 2) / heads; sharers = q_num_heads / "
           "kv_num_heads;"
           "copies = [heads / kv_num_heads, 1];"
           "k = Reshape(Expand(Reshape(k, [0, 0, kv_num_heads, 1, rows]), copies), [0, 0, heads, rows, 1]);"
           "q = Reshape(Expand(Reshape(q, [0, 0, kv_num_heads, 1, sharers * rows]), copies),"
           " [0, 0, heads, sharers, rows]);"
           "v = Reshape(v, [0, 0, heads, 1, columns]);"
           "state_shape = [size(k, 0), heads, rows, columns];");
    expect_shape(f, "state", "state_shape");
    if (!tensor_named(f, "state"))
        define(f, "state = Expand(like(0, k), state_shape);");
    if (tensor_named(f, "decay"))
        define(f, "decay = exp(Reshape(decay, [0, 0, heads, -1, 1]));");
    if (tensor_named(f, "beta"))
        define(f, "beta = Unsqueeze(beta, [3, 4]);");
    expect_broadcast(f, "decay", "k");
    expect_broadcast(f, "beta", "k");
}

/* Unrolled along the tokens. */
static void expand_linear_attention(const struct onnx_node *node)
{
    enum { GATED_DELTA, GATED, DELTA, LINEAR };
    static const char *const rules[] = {"gated_delta", "gated", "delta", "linear", NULL};
    struct formulas *f = begin_expansion(node);
    int rule = choice_attribute(node, "update_rule", rules);
    bool decays = tensor_named(f, "decay");
    bool corrects = tensor_named(f, "beta");
    bool has_tokens = optional_input(node, 1);
    if (has_tokens && (decays != (rule == GATED_DELTA || rule == GATED) ||
                       corrects != (rule == GATED_DELTA || rule == DELTA)))
        refuse_node(node, "its decay and beta do not fit the rule '%s'", rules[rule]);
    require_rank(node->layer, node_input(node, 1), 3, 3);
    split_state_heads(f);
    if (float_attribute(node, "scale", 0) == 0)
        define(f, "scale = 1 / sqrt(f64(rows));");
    struct vars outputs = {0};
    struct vars states = {0};
    for (int64_t token = 0; has_tokens && token < node_input(node, 1)->shape.at[1]; token++) {
        take_steps(node->importer, 10);
        bind_integer(f, "t", token);
        define(f, "key = Gather(k, t, axis = 1); update = Gather(v, t, axis = 1);");
        if (decays)
            define(f, "state = state * Gather(decay, t, axis = 1);");
        if (corrects)
            define(f, "update = Gather(beta, t, axis = 1) * (update - ReduceSum(state * key, [2]));");
        define(f, "state = state + key * update; y = MatMul(Gather(q, t, axis = 1), state) * scale;");
        PUSH(node->cx, outputs, tensor_named(f, "y"));
        PUSH(node->cx, states, tensor_named(f, "state"));
    }
    if (has_tokens) {
        bind_tensor(f, "y", stack_tensors(node, outputs, 1));
        bind_tensor(f, "states", stack_tensors(node, states, 1));
    } else {
        define(f, "states = k * v; y = MatMul(q, states);");
    }
    end_expansion(f);
}

const struct onnx_operator onnx_state_definitions[] = {
    {"CausalConvWithState", expand_causal_conv,
     .definition = "(x, w, bias?, past?) -> (y, present)"
                   "present = Slice(all, [size(x, 2)], [size(all, 2)], [2]);"},
    {"LinearAttention", expand_linear_attention,
     .definition = "(q, k, v, state?, decay?, beta?; q_num_heads = 0, kv_num_heads = 0, scale = 0.0)"
                   " -> (y, state: state, states: state) y = Reshape(y, [0, 0, heads * sharers * columns]);"},
    {NULL},
};
