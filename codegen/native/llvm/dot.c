/* Dot products of packed integers, by the processor's instructions where they fit. */
#include "codegen/native/llvm/dot.h"

static LLVMValueRef part_of(struct builder *b, LLVMValueRef word, int spare, int bits, bool with_sign)
{
    return with_integer(b, with_sign ? LLVMAShr : LLVMLShr, with_integer(b, LLVMShl, word, spare), 32 - bits);
}

static LLVMValueRef by_multiplies(struct builder *b, enum dot_kind kind, LLVMValueRef sum, LLVMValueRef x,
                                  LLVMValueRef y)
{
    int bits = kind == DOT_I8 || kind == DOT_U8_I8_VNNI ? 8 : 16;
    for (int spare = 0; spare < 32; spare += bits) {
        LLVMValueRef factor = part_of(b, x, spare, bits, kind != DOT_U8_I8_VNNI);
        sum = binary(b, LLVMAdd, sum, binary(b, LLVMMul, factor, part_of(b, y, spare, bits, true)));
    }
    return sum;
}

static LLVMValueRef on_x86(struct builder *b, enum dot_kind kind, LLVMValueRef sum, LLVMValueRef x,
                           LLVMValueRef y)
{
    int bits = 32 * lanes_of(sum);
    if (kind != DOT_I16)
        return intrinsic(
            b, format(b->cx, "llvm.x86.avx512.%s.%d", kind == DOT_I16_VNNI ? "vpdpwssd" : "vpdpbusd", bits),
            VALUES(sum, x, y));
    const char *name = bits == 512   ? "llvm.x86.avx512.pmaddw.d.512"
                       : bits == 256 ? "llvm.x86.avx2.pmadd.wd"
                                     : "llvm.x86.sse2.pmadd.wd";
    return binary(b, LLVMAdd, sum, intrinsic(b, name, VALUES(x, y)));
}

static LLVMValueRef on_aarch64(struct builder *b, LLVMValueRef sum, LLVMValueRef x, LLVMValueRef y)
{
    int lanes = lanes_of(sum);
    LLVMTypeRef bytes = held_type(b, TYPE_I8, 4 * lanes);
    x = LLVMBuildBitCast(b->ir, x, bytes, "");
    y = LLVMBuildBitCast(b->ir, y, bytes, "");
    /* The data comes last, since only that operand can be one lane of a register. */
    return call_named(b, format(b->cx, "llvm.aarch64.neon.sdot.v%di32.v%di8", lanes, 4 * lanes),
                      LLVMTypeOf(sum), VALUES(sum, y, x));
}

/* Bytes 0 and 2 widen to a pair of i16, and so do bytes 1 and 3. A tile shares the pairs. */
static LLVMValueRef on_thumb(struct builder *b, LLVMValueRef sum, LLVMValueRef x, LLVMValueRef y)
{
    for (int turn = 0; turn <= 8; turn += 8) {
        LLVMValueRef pairs[] = {x, y};
        for (int i = 0; i < 2; i++) {
            LLVMValueRef turned =
                intrinsic(b, "llvm.fshr", VALUES(pairs[i], pairs[i], word_constant(b, turn)));
            pairs[i] = intrinsic(b, "llvm.arm.sxtb16", VALUES(turned));
        }
        sum = intrinsic(b, "llvm.arm.smlad", VALUES(pairs[0], pairs[1], sum));
    }
    return sum;
}

LLVMValueRef dot_words(struct builder *b, enum dot_kind kind, LLVMValueRef sum, LLVMValueRef x,
                       LLVMValueRef y)
{
    const struct processor *processor = b->processor;
    int lanes = lanes_of(sum);
    bool fits = 4 * lanes <= processor->vector_bytes && !(lanes & (lanes - 1));
    if (processor->architecture == ARCHITECTURE_X86_64 && fits && lanes >= 4 && kind != DOT_I8)
        return on_x86(b, kind, sum, x, y);
    if (processor->has_byte_dot && fits && kind == DOT_I8 && processor->architecture == ARCHITECTURE_THUMB)
        return on_thumb(b, sum, x, y);
    if (processor->has_byte_dot && fits && kind == DOT_I8 && lanes >= 2)
        return on_aarch64(b, sum, x, y);
    return by_multiplies(b, kind, sum, x, y);
}
