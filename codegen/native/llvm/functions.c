/* The functions that networks spend time in are vector code in f32, within OpenCL's bounds of error. The
 * rest, and all in f64, are calls to libm. */
#include "codegen/native/llvm/functions.h"

#include <math.h>

enum { FRACTION_BITS = 23, BIAS = 127 };

LLVMValueRef multiply_add(struct builder *b, LLVMValueRef x, LLVMValueRef y, LLVMValueRef z)
{
    return intrinsic(b, "llvm.fmuladd", VALUES(x, y, z));
}

/* The coefficients start with the highest. */
static LLVMValueRef horner(struct builder *b, LLVMValueRef x, const double *coefficients, int count)
{
    LLVMValueRef sum = float_like(x, coefficients[0]);
    for (int i = 1; i < count; i++)
        sum = multiply_add(b, sum, x, float_like(x, coefficients[i]));
    return sum;
}
#define POLYNOMIAL(b, x, ...) horner(b, x, (double[]){__VA_ARGS__}, COUNT_OF(((double[]){__VA_ARGS__})))

/* A NaN stays one. */
static LLVMValueRef at_most(struct builder *b, LLVMValueRef x, double limit)
{
    return choose(b, test_float(b, LLVMRealOGT, x, limit), float_like(x, limit), x);
}

/* ln 2 in two parts, of which the first times a small integer is exact. */
static const double LN2_HIGH = 0.693359375;
static const double LN2_LOW = -2.12194440e-4;

/* y = n ln 2 + r, and e^r = 1 + r + r^2 q. */
struct reduced {
    LLVMValueRef exponent; /* has n plus a bias in its low bits */
    LLVMValueRef r;
    LLVMValueRef q;
};

/* Adding 1.5 * 2^23 rounds n into the low bits of a float. `q` is a minimax fit. */
static struct reduced reduce_exponent(struct builder *b, LLVMValueRef y, int bias)
{
    double rounder = 0x1.8p23 + bias;
    LLVMValueRef t = POLYNOMIAL(b, y, M_LOG2E, rounder);
    LLVMValueRef n = with_float(b, LLVMFSub, t, rounder);
    LLVMValueRef r = multiply_add(b, n, float_like(n, -LN2_HIGH), y);
    r = multiply_add(b, n, float_like(n, -LN2_LOW), r);
    return (struct reduced){bits_of(b, t), r,
                            POLYNOMIAL(b, r, 1.39013032e-3, 8.36320193e-3, 4.16668542e-2, 0.16666577, 0.5)};
}

static LLVMValueRef power_of_two(struct builder *b, LLVMValueRef biased)
{
    return floats_of(b, with_integer(b, LLVMShl, biased, FRACTION_BITS));
}

/* 2^n is two factors, to reach both infinity and the subnormals. What gives 0 avoids them, as they are slow.
 */
static LLVMValueRef exponential(struct builder *b, LLVMValueRef x)
{
    LLVMValueRef zero = float_like(x, 0);
    LLVMValueRef one = float_like(x, 1);
    LLVMValueRef vanishes = test_float(b, LLVMRealOLT, x, -104);
    struct reduced y = reduce_exponent(b, choose(b, vanishes, zero, at_most(b, x, 89)), 2 * BIAS);
    LLVMValueRef low = with_integer(b, LLVMLShr, y.exponent, 1);
    LLVMValueRef e = multiply_add(b, multiply_add(b, y.q, y.r, one), y.r, one);
    e = binary(b, LLVMFMul, e, power_of_two(b, low));
    e = binary(b, LLVMFMul, e, power_of_two(b, binary(b, LLVMSub, y.exponent, low)));
    return choose(b, vanishes, zero, e);
}

/* From e^2x - 1, which keeps its precision near 0. */
static LLVMValueRef hyperbolic_tangent(struct builder *b, LLVMValueRef x)
{
    LLVMValueRef doubled = intrinsic(b, "llvm.fabs", VALUES(binary(b, LLVMFAdd, x, x)));
    struct reduced y = reduce_exponent(b, at_most(b, doubled, 20), BIAS);
    LLVMValueRef scale = power_of_two(b, y.exponent);
    LLVMValueRef e = multiply_add(b, binary(b, LLVMFMul, y.q, y.r), y.r, y.r);
    e = multiply_add(b, scale, e, with_float(b, LLVMFSub, scale, 1));
    return intrinsic(b, "llvm.copysign", VALUES(binary(b, LLVMFDiv, e, with_float(b, LLVMFAdd, e, 2)), x));
}

/* erf(x) = 1 - (1 + d)^-16, where d is a minimax fit. Squaring 1 + d without its 1 keeps both ends accurate.
 */
static LLVMValueRef error_function(struct builder *b, LLVMValueRef x)
{
    LLVMValueRef size = at_most(b, intrinsic(b, "llvm.fabs", VALUES(x)), 4.2);
    LLVMValueRef d = binary(b, LLVMFMul, size,
                            POLYNOMIAL(b, size, 3.14275189e-6, -1.78096252e-5, 7.62833806e-5, 2.59818888e-4,
                                       1.36067349e-4, 9.29065607e-3, 4.22753021e-2, 7.05237016e-2));
    for (int i = 0; i < 4; i++)
        d = binary(b, LLVMFMul, d, with_float(b, LLVMFAdd, d, 2));
    return intrinsic(b, "llvm.copysign", VALUES(binary(b, LLVMFDiv, d, with_float(b, LLVMFAdd, d, 1)), x));
}

/* x = 2^n (1 + f), with 1 + f between the roots of 1/2 and of 2. Then ln(1 + f) = 2 atanh(s) for
 * s = f / (2 + f). Its series is written as f less a small correction, which hides the rounding of s. */
static LLVMValueRef logarithm_of_finite(struct builder *b, LLVMValueRef x)
{
    enum { ROOT_OF_HALF = 0x3F3504F3 };
    LLVMValueRef is_subnormal = test_float(b, LLVMRealOLT, x, 0x1p-126);
    LLVMValueRef bits = bits_of(b, choose(b, is_subnormal, with_float(b, LLVMFMul, x, 0x1p23), x));
    LLVMValueRef whole =
        with_integer(b, LLVMAShr, with_integer(b, LLVMSub, bits, ROOT_OF_HALF), FRACTION_BITS);
    bits = binary(b, LLVMSub, bits, with_integer(b, LLVMShl, whole, FRACTION_BITS));
    whole = choose(b, is_subnormal, with_integer(b, LLVMSub, whole, FRACTION_BITS), whole);
    LLVMValueRef n = LLVMBuildSIToFP(b->ir, whole, LLVMTypeOf(x), "");
    LLVMValueRef f = with_float(b, LLVMFSub, floats_of(b, bits), 1);
    LLVMValueRef s = binary(b, LLVMFDiv, f, with_float(b, LLVMFAdd, f, 2));
    LLVMValueRef series = POLYNOMIAL(b, binary(b, LLVMFMul, s, s), 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3, 0);
    LLVMValueRef sum = multiply_add(b, s, binary(b, LLVMFSub, series, f), f);
    sum = multiply_add(b, n, float_like(n, LN2_LOW), sum);
    return multiply_add(b, n, float_like(n, LN2_HIGH), sum);
}

static LLVMValueRef logarithm(struct builder *b, LLVMValueRef x)
{
    LLVMValueRef result = logarithm_of_finite(b, x);
    result = choose(b, test_float(b, LLVMRealOLT, x, INFINITY), result, x);
    result = choose(b, test_float(b, LLVMRealOEQ, x, 0), float_like(x, -INFINITY), result);
    return choose(b, test_float(b, LLVMRealOLT, x, 0), float_like(x, NAN), result);
}

static LLVMValueRef call_for_each_lane(struct builder *b, const char *name, LLVMValueRef x, LLVMValueRef y)
{
    LLVMValueRef results[MAX_LANES];
    for (int lane = 0; lane < lanes_of(x); lane++) {
        LLVMValueRef args[2] = {lane_of(b, x, lane)};
        args[1] = y ? lane_of(b, y, lane) : NULL;
        results[lane] = call_named(b, name, LLVMTypeOf(args[0]), args, y ? 2 : 1);
    }
    return join(b, results, lanes_of(x));
}

LLVMValueRef apply_function(struct builder *b, enum opcode op, enum scalar type, LLVMValueRef x,
                            LLVMValueRef y)
{
    const char *name = opcode_info(op)->spelling;
    if (type == TYPE_F64)
        return call_for_each_lane(b, name, x, y);
    switch (op) {
    case OP_EXP: return exponential(b, x);
    case OP_TANH: return hyperbolic_tangent(b, x);
    case OP_ERF: return error_function(b, x);
    case OP_LOG: return logarithm(b, x);
    default: return call_for_each_lane(b, format(b->cx, "%sf", name), x, y);
    }
}
