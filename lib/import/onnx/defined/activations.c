/* Smooth activations and gates, and the layers into which ONNX Runtime fuses an activation. */
#include "lib/import/onnx/defined/expansion.h"

#include "lib/import/onnx/graph.h"

#include <string.h>

#define EXACT_GELU "x * 0.5 * (1 + erf(x * 0.70710678118654752))"
#define TANH_GELU "x * 0.5 * (1 + tanh(x * (0.79788456080286536 + 0.035677408136300125 * x * x)))"
#define SWISH "x * (1 / (1 + exp(-(alpha * x))))"

static void expand_gelu(const struct onnx_node *node)
{
    static const char *const forms[] = {"none", "tanh", NULL};
    struct formulas *f = begin_expansion(node);
    define(f, "y = %s;", choice_attribute(node, "approximate", forms) ? TANH_GELU : EXACT_GELU);
    end_expansion(f);
}

/* FusedConv lists the activation's attributes in order, and FusedGemm names them after a prefix. */
static struct var *fused_activation(const struct onnx_node *node, struct var *input)
{
    static const char *const kinds[] = {
        "",     "Relu",      "LeakyRelu", "Sigmoid",  "HardSigmoid",     "Tanh", "Clip", "Elu",
        "Selu", "HardSwish", "Softplus",  "Softsign", "ThresholdedRelu", NULL};
    const char *kind = kinds[choice_attribute(node, "activation", kinds)];
    const Onnx__AttributeProto *listed = ATTRIBUTE(node, "activation_params", FLOATS);
    bool clips = !strcmp(kind, "Clip");
    char *names[] = {clips ? "min" : "alpha", clips ? "max" : "beta", "gamma"};
    Onnx__AttributeProto values[COUNT_OF(names)];
    Onnx__AttributeProto *attributes[COUNT_OF(names)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const Onnx__AttributeProto *named =
            ATTRIBUTE(node, format(node->cx, "activation_%s", names[i]), FLOAT);
        if (!named && (!listed || i >= listed->n_floats))
            continue;
        values[i] = (Onnx__AttributeProto){.name = names[i], .f = named ? named->f : listed->floats[i]};
        attributes[count++] = &values[i];
    }
    Onnx__NodeProto proto = {.op_type = (char *)kind, .n_attribute = count, .attribute = attributes};
    return *kind ? apply_for_node(node, proto, one_var(node->cx, input), 1).at[0] : input;
}

static void expand_fused_layer(const struct onnx_node *node)
{
    struct formulas *f = begin_expansion(node);
    Onnx__NodeProto plain = *node->proto;
    plain.domain = NULL;
    plain.op_type = (char *)node->op->name + strlen("com.microsoft.Fused");
    struct var *operands[] = {tensor_named(f, "x"), tensor_named(f, "w"), tensor_named(f, "bias")};
    bind_tensor(f, "y", apply_for_node(node, plain, (struct vars){operands, COUNT_OF(operands)}, 1).at[0]);
    define(f, "y = y + residual;");
    bind_tensor(f, "y", fused_activation(node, tensor_named(f, "y")));
    end_expansion(f);
}

#define FUSED_LAYER "(x, w, bias?, residual?) -> (y)"

const struct onnx_operator onnx_activation_definitions[] = {
    {"GeGLU", expand_gelu, .definition = "(x, linear) -> (y) y = y * linear;"},
    {"Gelu", expand_gelu, .definition = "(x) -> (y)"},
    /* tanh(log(1 + e)) is a ratio in e, which keeps its digits where e is small. It is 1 long before 20. */
    {"Mish", expand,
     .definition = "(x) -> (y) e = exp(min(x, 20)); y = x * (e * (e + 2) / (e * (e + 2) + 2));"},
    {"SwiGLU", expand, .definition = "(x, linear; alpha = 1.0) -> (y) y = " SWISH " * linear;"},
    {"Swish", expand, .definition = "(x; alpha = 1.0) -> (y) y = " SWISH ";"},
    {"com.microsoft.BiasGelu", expand, .definition = "(x, bias) -> (y) x = x + bias; y = " EXACT_GELU ";"},
    {"com.microsoft.FastGelu", expand, .definition = "(x, bias?) -> (y) x = x + bias; y = " TANH_GELU ";"},
    {"com.microsoft.FusedConv", expand_fused_layer, .definition = FUSED_LAYER},
    {"com.microsoft.FusedGemm", expand_fused_layer, .definition = FUSED_LAYER},
    {"com.microsoft.Gelu", expand, .definition = "(x) -> (y) y = " EXACT_GELU ";"},
    {"com.microsoft.QuickGelu", expand, .definition = "(x; alpha = 1.702) -> (y) y = " SWISH ";"},
    {NULL},
};
