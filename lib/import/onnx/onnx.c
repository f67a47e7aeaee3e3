/* How ONNX names and versions its operators, and which of them take empty tensors. */
#include "lib/import/onnx/onnx.h"

#include <inttypes.h>
#include <string.h>

enum { NEWEST_OPSET = 29 };

static bool is_standard(const char *domain)
{
    return !*or_empty(domain) || !strcmp(domain, "ai.onnx");
}

const char *operator_name(struct context *cx, const char *domain, const char *name)
{
    return is_standard(domain) ? or_empty(name) : format(cx, "%s.%s", domain, or_empty(name));
}

const char *node_name(const Onnx__NodeProto *node)
{
    return *or_empty(node->name) || !node->n_output ? or_empty(node->name) : node->output[0];
}

int64_t standard_opset(const struct importer *im, Onnx__OperatorSetIdProto *const *opsets, size_t count,
                       int64_t fallback)
{
    for (size_t i = 0; i < count; i++) {
        if (!is_standard(opsets[i]->domain))
            continue;
        if (opsets[i]->version > NEWEST_OPSET)
            fail(im->cx, FAULT_UNSUPPORTED,
                 "%s uses opset %" PRId64 ", and the newest that is supported is %d", im->source->text.name,
                 opsets[i]->version, NEWEST_OPSET);
        return max64(1, opsets[i]->version);
    }
    return fallback;
}

/* Those that never divide by an extent, or take the first of its elements for granted. */
static const char takers[] =
    " Abs Acos Acosh Add And Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor"
    " Cast CastLike Ceil Celu Clip Concat Constant ConstantOfShape Cos Cosh CumProd CumSum Div Dropout Elu"
    " Equal Erf Exp Expand Expm1 Flatten Floor Gather GatherElements GatherND Gemm Greater GreaterOrEqual"
    " HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Less LessOrEqual Log Log1p LogCumSumExp"
    " LogSoftmax MatMul Max Mean Min Mod Mul Neg Not Or Pad Pow PRelu Range Reciprocal ReduceL1 ReduceL2"
    " ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare"
    " Relu Reshape Round Scatter ScatterElements ScatterND Selu Shape Shrink Sigmoid Sign Sin Sinh Size"
    " Slice Softmax Softplus Softsign Split Sqrt Squeeze Sub Sum Tan Tanh ThresholdedRelu Tile Transpose"
    " Trilu Unsqueeze Where Xor ";

bool takes_empty_tensors(const char *operator_name)
{
    for (const char *at = takers; (at = strstr(at + 1, operator_name));)
        if (at[-1] == ' ' && at[strlen(operator_name)] == ' ')
            return true;
    return false;
}
