/* Conversions between types, with the language's rounding and saturation. */
#include "codegen/native/llvm/conversions.h"

enum { HALF_INFINITY = 0x7C00, HALF_NAN = 0x7E00, HALF_SIGN = 0x8000, DROPPED_BITS = 13 };
/* Of f32: the bits of infinity, of 2^16 and of 2^-14, and the difference of the two types' biases. */
enum { INFINITE = 255 << 23, BEYOND_HALVES = 143 << 23, LEAST_NORMAL = 113 << 23, REBIAS = 112 << 23 };

static LLVMValueRef resize(struct builder *b, LLVMValueRef x, enum scalar type, bool with_sign)
{
    return LLVMBuildIntCast2(b->ir, x, held_type(b, type, lanes_of(x)), with_sign, "");
}

static LLVMValueRef recast(struct builder *b, LLVMValueRef x, LLVMTypeRef lane)
{
    return LLVMBuildFPCast(b->ir, x, vector_of(lane, lanes_of(x)), "");
}

/* A subnormal half is the difference of two normal floats, so no slow arithmetic is needed. */
static LLVMValueRef widen_by_bits(struct builder *b, LLVMValueRef half)
{
    LLVMValueRef word = resize(b, half, TYPE_U32, false);
    LLVMValueRef exponent = with_integer(b, LLVMAnd, word, HALF_INFINITY);
    LLVMValueRef moved =
        with_integer(b, LLVMShl, with_integer(b, LLVMAnd, word, HALF_SIGN - 1), DROPPED_BITS);
    LLVMValueRef normal = with_integer(b, LLVMAdd, moved, REBIAS);
    LLVMValueRef raised = floats_of(b, with_integer(b, LLVMAdd, moved, LEAST_NORMAL));
    LLVMValueRef subnormal = bits_of(b, with_float(b, LLVMFSub, raised, 0x1p-14));
    LLVMValueRef bits = choose(b, test_integer(b, LLVMIntEQ, exponent, 0), subnormal, normal);
    LLVMValueRef is_special = test_integer(b, LLVMIntEQ, exponent, HALF_INFINITY);
    bits = choose(b, is_special, with_integer(b, LLVMOr, moved, INFINITE), bits);
    return floats_of(
        b, binary(b, LLVMOr, bits, with_integer(b, LLVMShl, with_integer(b, LLVMAnd, word, HALF_SIGN), 16)));
}

/* Adding 0.5 lets the CPU round a subnormal. A normal one gets just under half a unit, and its last bit. */
static LLVMValueRef narrow_by_bits(struct builder *b, LLVMValueRef x)
{
    LLVMValueRef size = with_integer(b, LLVMAnd, bits_of(b, x), INT32_MAX);
    LLVMValueRef subnormal = bits_of(b, with_float(b, LLVMFAdd, floats_of(b, size), 0.5));
    LLVMValueRef last_bit = with_integer(b, LLVMAnd, with_integer(b, LLVMLShr, size, DROPPED_BITS), 1);
    LLVMValueRef rounded = with_integer(b, LLVMAdd, size, (1 << (DROPPED_BITS - 1)) - 1 - REBIAS);
    LLVMValueRef normal = with_integer(b, LLVMLShr, binary(b, LLVMAdd, rounded, last_bit), DROPPED_BITS);
    LLVMValueRef bits = choose(b, test_integer(b, LLVMIntSLT, size, LEAST_NORMAL), subnormal, normal);
    bits = choose(b, test_integer(b, LLVMIntSGE, size, BEYOND_HALVES),
                  integer_like(x = bits_of(b, x), HALF_INFINITY), bits);
    bits = choose(b, test_integer(b, LLVMIntSGT, size, INFINITE), integer_like(x, HALF_NAN), bits);
    LLVMValueRef sign = with_integer(b, LLVMAnd, with_integer(b, LLVMLShr, x, 16), HALF_SIGN);
    return resize(b, binary(b, LLVMOr, bits, sign), TYPE_I16, false);
}

/* An inexact result is made odd, so that rounding it again to a half is as rounding once. */
static LLVMValueRef narrow_to_odd(struct builder *b, LLVMValueRef x)
{
    LLVMValueRef nearest = recast(b, x, held_type(b, TYPE_F32, 1));
    LLVMValueRef size = intrinsic(b, "llvm.fabs", VALUES(x));
    LLVMValueRef found = intrinsic(b, "llvm.fabs", VALUES(recast(b, nearest, held_type(b, TYPE_F64, 1))));
    LLVMValueRef went_up = resize(b, LLVMBuildFCmp(b->ir, LLVMRealOGT, found, size, ""), TYPE_U32, false);
    LLVMValueRef is_inexact = resize(b, LLVMBuildFCmp(b->ir, LLVMRealONE, found, size, ""), TYPE_U32, false);
    return floats_of(b, binary(b, LLVMOr, binary(b, LLVMSub, bits_of(b, nearest), went_up), is_inexact));
}

/* Without the fences, LLVM would do the arithmetic around a conversion in halves, lane by lane. */
LLVMValueRef half_bits_of(struct builder *b, enum scalar from, LLVMValueRef x)
{
    x = from == TYPE_F64 ? narrow_to_odd(b, x) : x;
    if (!b->processor->converts_halves)
        return narrow_by_bits(b, x);
    return LLVMBuildBitCast(b->ir, recast(b, fenced(b, x), LLVMHalfTypeInContext(b->context)),
                            held_type(b, TYPE_I16, lanes_of(x)), "");
}

LLVMValueRef value_of_half(struct builder *b, LLVMValueRef bits)
{
    if (!b->processor->converts_halves)
        return widen_by_bits(b, bits);
    LLVMTypeRef halves = vector_of(LLVMHalfTypeInContext(b->context), lanes_of(bits));
    return fenced(b, recast(b, LLVMBuildBitCast(b->ir, bits, halves, ""), held_type(b, TYPE_F32, 1)));
}

/* Narrow integers go through i32, which is what CPUs convert. */
static LLVMValueRef truncate_float(struct builder *b, enum scalar to, LLVMValueRef x)
{
    enum scalar through = scalar_bytes(to) < 4 ? TYPE_I32 : to;
    LLVMOpcode op = is_signed(through) ? LLVMFPToSI : LLVMFPToUI;
    return resize(b, LLVMBuildCast(b->ir, op, x, held_type(b, through, lanes_of(x)), ""), to, true);
}

/* LLVM's own saturating conversion goes lane by lane on x86. */
static LLVMValueRef saturate(struct builder *b, enum scalar to, LLVMValueRef x)
{
    struct interval range = scalar_range(to);
    LLVMValueRef is_number = test_float(b, LLVMRealORD, x, 0);
    x = choose(b, test_float(b, LLVMRealOGT, x, (double)range.lo), x, float_like(x, (double)range.lo));
    x = range.lo ? choose(b, is_number, x, float_like(x, 0)) : x;
    if (scalar_bytes(to) < 4) {
        LLVMValueRef fits = test_float(b, LLVMRealOLT, x, (double)range.hi);
        return truncate_float(b, to, choose(b, fits, x, float_like(x, (double)range.hi)));
    }
    LLVMValueRef whole = truncate_float(b, to, x);
    return choose(b, test_float(b, LLVMRealOLT, x, (double)range.hi + 1), whole,
                  integer_like(whole, range.hi));
}

LLVMValueRef convert(struct builder *b, enum scalar to, enum scalar from, LLVMValueRef x, bool is_in_range)
{
    if (to == from)
        return x;
    if (to == TYPE_BOOL)
        return is_float(from) ? test_float(b, LLVMRealUNE, x, 0) : test_integer(b, LLVMIntNE, x, 0);
    if (to == TYPE_F16)
        return value_of_half(
            b, half_bits_of(b, from, is_float(from) ? x : convert(b, TYPE_F32, from, x, false)));
    if (is_float(to) && is_float(from))
        return recast(b, x, held_type(b, to, 1));
    if (is_float(from))
        return (is_in_range ? truncate_float : saturate)(b, to, x);
    if (!is_float(to))
        return resize(b, x, to, is_signed(from));
    x = scalar_bytes(from) < 4 ? resize(b, x, TYPE_I32, is_signed(from)) : x;
    return LLVMBuildCast(b->ir, from == TYPE_U32 ? LLVMUIToFP : LLVMSIToFP, x, held_type(b, to, lanes_of(x)),
                         "");
}
