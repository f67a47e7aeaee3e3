/* The operations of kernel IR, on values in registers. */
#include "codegen/native/llvm/arithmetic.h"

#include "codegen/native/llvm/conversions.h"
#include "codegen/native/llvm/dot.h"
#include "codegen/native/llvm/functions.h"

LLVMValueRef compare(struct builder *b, enum opcode op, enum scalar type, LLVMValueRef x, LLVMValueRef y)
{
    if (op == OP_GT || op == OP_GE)
        return compare(b, op == OP_GT ? OP_LT : OP_LE, type, y, x);
    if (op == OP_NE)
        return LLVMBuildNot(b->ir, compare(b, OP_EQ, type, x, y), "");
    if (is_float(type))
        return LLVMBuildFCmp(b->ir,
                             op == OP_EQ   ? LLVMRealOEQ
                             : op == OP_LT ? LLVMRealOLT
                                           : LLVMRealOLE,
                             x, y, "");
    LLVMIntPredicate less = is_signed(type) ? LLVMIntSLT : LLVMIntULT;
    LLVMIntPredicate at_most = is_signed(type) ? LLVMIntSLE : LLVMIntULE;
    return LLVMBuildICmp(b->ir, op == OP_EQ ? LLVMIntEQ : op == OP_LT ? less : at_most, x, y, "");
}

/* Arm has an instruction for each. On x86 a bare comparison is one, and gives its second operand if either is
 * NaN. */
static LLVMValueRef float_extreme(struct builder *b, const struct expr *e, const LLVMValueRef *args)
{
    bool larger = dropping_nan(e->op) == OP_MAX;
    bool keeps_nan = e->op != dropping_nan(e->op);
    if (b->processor->architecture == ARCHITECTURE_AARCH64)
        return intrinsic(b, format(b->cx, "llvm.%s%s", larger ? "max" : "min", keeps_nan ? "imum" : "num"),
                         VALUES(args[0], args[1]));
    int safe = is_never_nan(e->args.at[1]);
    LLVMValueRef first = args[safe == keeps_nan];
    LLVMValueRef second = args[safe != keeps_nan];
    LLVMValueRef bare = choose(b, compare(b, larger ? OP_GT : OP_LT, e->type, first, second), first, second);
    if (is_never_nan(e->args.at[safe]))
        return bare;
    return choose(b, test_float(b, LLVMRealUNO, args[safe], 0), first, bare);
}

static LLVMValueRef on_floats(struct builder *b, const struct expr *e, LLVMValueRef *args)
{
    switch (e->op) {
    case OP_NEG: return LLVMBuildFNeg(b->ir, args[0], "");
    case OP_ADD: return binary(b, LLVMFAdd, args[0], args[1]);
    case OP_SUB: return binary(b, LLVMFSub, args[0], args[1]);
    case OP_MUL: return binary(b, LLVMFMul, args[0], args[1]);
    case OP_DIV: return binary(b, LLVMFDiv, args[0], args[1]);
    case OP_ABS: return intrinsic(b, "llvm.fabs", args, 1);
    case OP_FLOOR: return intrinsic(b, "llvm.floor", args, 1);
    case OP_ROUND: return intrinsic(b, "llvm.rint", args, 1);
    case OP_SQRT: return intrinsic(b, "llvm.sqrt", args, 1);
    default:
        return is_extreme(e->op)
                   ? float_extreme(b, e, args)
                   : apply_function(b, e->op, e->type, args[0], e->args.count > 1 ? args[1] : NULL);
    }
}

/* The divisors 0 and -1 could trap. For them the quotient is the product, and nothing remains. */
static LLVMValueRef divide(struct builder *b, const struct expr *e, LLVMValueRef x, LLVMValueRef y)
{
    bool is_quotient = e->op == OP_DIV;
    bool with_sign = is_signed(e->type) && (e->args.at[0]->range.lo < 0 || e->args.at[1]->range.lo < 0);
    const struct expr *divisor = e->args.at[1];
    if (divisor->kind == EXPR_CONST && divisor->value.i > 0 && !(divisor->value.i & (divisor->value.i - 1)))
        return is_quotient ? with_integer(b, with_sign ? LLVMAShr : LLVMLShr, x,
                                          __builtin_ctzll((uint64_t)divisor->value.i))
                           : with_integer(b, LLVMAnd, x, divisor->value.i - 1);
    LLVMValueRef is_special = test_integer(b, LLVMIntEQ, y, 0);
    if (with_sign)
        is_special = binary(b, LLVMOr, is_special, test_integer(b, LLVMIntEQ, y, -1));
    LLVMValueRef safe = choose(b, is_special, integer_like(y, 1), y);
    LLVMValueRef quotient = binary(b, with_sign ? LLVMSDiv : LLVMUDiv, x, safe);
    LLVMValueRef rest = binary(b, with_sign ? LLVMSRem : LLVMURem, x, safe);
    if (with_sign) {
        LLVMValueRef signs_differ = test_integer(b, LLVMIntSLT, binary(b, LLVMXor, rest, y), 0);
        LLVMValueRef went_up = binary(b, LLVMAnd, signs_differ, test_integer(b, LLVMIntNE, rest, 0));
        quotient = choose(b, went_up, with_integer(b, LLVMSub, quotient, 1), quotient);
        rest = choose(b, went_up, binary(b, LLVMAdd, rest, y), rest);
    }
    return is_quotient ? choose(b, is_special, binary(b, LLVMMul, x, y), quotient) : rest;
}

static LLVMValueRef shift(struct builder *b, const struct expr *e, LLVMValueRef x, LLVMValueRef count)
{
    int width = 8 * scalar_bytes(e->type);
    count = with_integer(b, LLVMAnd, convert(b, e->type, e->args.at[1]->type, count, false), width - 1);
    return binary(b, e->op == OP_SHL ? LLVMShl : is_signed(e->type) ? LLVMAShr : LLVMLShr, x, count);
}

/* NEON multiplies i16 into i32 twice as fast as it multiplies i32, and bytes then need widening only once. */
static bool multiplies_narrowly(const struct builder *b, const struct expr *e)
{
    return b->processor->architecture == ARCHITECTURE_AARCH64 && e->op == OP_MUL && e->type == TYPE_I32 &&
           e->lanes == 4 && interval_within(e->args.at[0]->range, scalar_range(TYPE_I16)) &&
           interval_within(e->args.at[1]->range, scalar_range(TYPE_I16));
}

static LLVMValueRef narrow_product(struct builder *b, LLVMValueRef x, LLVMValueRef y)
{
    LLVMValueRef first = convert(b, TYPE_I16, TYPE_I32, x, false);
    LLVMValueRef second = convert(b, TYPE_I16, TYPE_I32, y, false);
    return call_named(b, "llvm.aarch64.neon.smull.v4i32", LLVMTypeOf(x), VALUES(first, second));
}

static LLVMValueRef on_integers(struct builder *b, const struct expr *e, const LLVMValueRef *args)
{
    static const LLVMOpcode plain[] = {[OP_ADD] = LLVMAdd, [OP_SUB] = LLVMSub, [OP_MUL] = LLVMMul,
                                       [OP_AND] = LLVMAnd, [OP_XOR] = LLVMXor, [OP_OR] = LLVMOr};
    if (multiplies_narrowly(b, e))
        return narrow_product(b, args[0], args[1]);
    if (e->op < COUNT_OF(plain) && plain[e->op])
        return binary(b, plain[e->op], args[0], args[1]);
    if (is_extreme(e->op))
        return intrinsic(b,
                         format(b->cx, "llvm.%c%s", is_signed(e->type) ? 's' : 'u',
                                opcode_info(dropping_nan(e->op))->spelling),
                         VALUES(args[0], args[1]));
    switch (e->op) {
    case OP_NEG: return LLVMBuildNeg(b->ir, args[0], "");
    case OP_NOT:
    case OP_INVERT: return LLVMBuildNot(b->ir, args[0], "");
    case OP_DIV:
    case OP_MOD: return divide(b, e, args[0], args[1]);
    case OP_SHL:
    case OP_SHR: return shift(b, e, args[0], args[1]);
    case OP_ABS:
        return is_signed(e->type)
                   ? intrinsic(b, "llvm.abs", VALUES(args[0], LLVMConstNull(integer_type(b, 1))))
                   : args[0];
    default:
        fail(b->cx, FAULT_BUG, "internal error: '%s' reached the native writer",
             opcode_info(e->op)->spelling);
    }
}

static LLVMValueRef pack_word(struct builder *b, const struct expr *e, const LLVMValueRef *parts)
{
    int bits = 32 / e->args.count;
    LLVMValueRef word = LLVMConstNull(held_type(b, TYPE_I32, e->lanes));
    for (int i = 0; i < e->args.count; i++) {
        LLVMValueRef part = convert(b, TYPE_I32, e->args.at[i]->type, parts[i], false);
        part = with_integer(b, LLVMShl, with_integer(b, LLVMAnd, part, (1 << bits) - 1), (int64_t)i * bits);
        word = binary(b, LLVMOr, word, part);
    }
    return word;
}

/* NEON's products take one lane of a register as an operand. LLVM would rather load into every lane, which
 * takes a turn in a pipe that could multiply. */
static LLVMValueRef broadcast(struct builder *b, const struct expr *e, LLVMValueRef x)
{
    if (b->processor->architecture != ARCHITECTURE_AARCH64 || e->lanes != 4 || scalar_bytes(e->type) != 4 ||
        e->args.at[0]->kind != EXPR_LOAD)
        return take_lanes(b, x, 0, 0, e->lanes);
    LLVMValueRef in_first_lane = fenced(b, take_lanes(b, floats_of(b, x), 0, 1, e->lanes));
    return take_lanes(b, LLVMBuildBitCast(b->ir, in_first_lane, held_type(b, e->type, e->lanes), ""), 0, 0,
                      e->lanes);
}

static LLVMValueRef swizzle(struct builder *b, const struct expr *e, LLVMValueRef vector)
{
    int sources[MAX_LANES] = {0};
    for (int lane = 0; lane < e->lanes; lane++)
        sources[lane] = swizzle_source(e, lane);
    return shuffle(b, vector, NULL, sources, e->lanes);
}

LLVMValueRef apply_operation(struct builder *b, const struct expr *e, LLVMValueRef *args)
{
    const struct expr *first = e->args.at[0];
    if (is_comparison(e->op))
        return compare(b, e->op, first->type, args[0], args[1]);
    switch (e->op) {
    case OP_CONVERT:
        return convert(b, e->type, first->type, args[0],
                       is_integer(e->type) && is_clamped_to(first, e->type));
    case OP_SELECT: return choose(b, args[0], args[1], args[2]);
    case OP_BITCAST: return LLVMBuildBitCast(b->ir, args[0], held_type(b, e->type, e->lanes), "");
    case OP_BROADCAST: return broadcast(b, e, args[0]);
    case OP_CONCAT: return join(b, args, e->args.count);
    case OP_SWIZZLE: return swizzle(b, e, args[0]);
    case OP_WORD: return pack_word(b, e, args);
    case OP_DOT_WORDS: return dot_words(b, (enum dot_kind)e->value.i, args[0], args[1], args[2]);
    default: return (is_float(e->type) ? on_floats(b, e, args) : on_integers(b, e, args));
    }
}
