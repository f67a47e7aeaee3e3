#include "codegen/native/llvm/cpu_check.h"

#include "runtime/cpu_features.h"

#include <string.h>

static const uint32_t *needed_bits(const struct processor *processor)
{
    static const struct cpu_feature features[] = {X86_FEATURES, ARM_FEATURES};
    for (int i = 0; processor->needs && i < COUNT_OF(features); i++)
        if (!strcmp(features[i].name, processor->needs))
            return features[i].bits;
    return NULL;
}

static LLVMValueRef has_bits(struct builder *b, LLVMValueRef word, uint32_t bits)
{
    return test_integer(b, LLVMIntEQ, with_integer(b, LLVMAnd, word, bits), bits);
}

enum x86_register { EAX, EBX, ECX, EDX };

static LLVMValueRef ask_x86(struct builder *b, const char *instruction, int leaf, enum x86_register answer)
{
    LLVMTypeRef word = integer_type(b, 32);
    LLVMTypeRef four = LLVMStructTypeInContext(b->context, (LLVMTypeRef[]){word, word, word, word}, 4, false);
    LLVMValueRef all = assembly(b, instruction, "={ax},={bx},={cx},={dx},0,2", true, four,
                                VALUES(word_constant(b, leaf), word_constant(b, 0)));
    return LLVMBuildExtractValue(b->ir, all, answer, "");
}

/* A CPU that passes the first test has XGETBV and leaf 7, if they are asked for at all. */
static LLVMValueRef check_x86(struct builder *b, const uint32_t *bits)
{
    LLVMValueRef passes = has_bits(b, ask_x86(b, "cpuid", 1, ECX), bits[0] | (bits[3] ? X86_HAS_XGETBV : 0));
    if (!bits[3])
        return passes;
    struct branch branch = begin_if(b, passes);
    LLVMValueRef all = has_bits(b, ask_x86(b, "cpuid", 7, EBX), bits[1]);
    all = binary(b, LLVMAnd, all, has_bits(b, ask_x86(b, "cpuid", 7, ECX), bits[2]));
    all = binary(b, LLVMAnd, all, has_bits(b, ask_x86(b, "xgetbv", 0, EAX), bits[3]));
    return end_if(b, &branch, all, passes);
}

/* A virtual machine takes microseconds over CPUID, so a yes is remembered. */
static LLVMValueRef check_x86_once(struct builder *b, const uint32_t *bits)
{
    LLVMTypeRef byte = integer_type(b, 8);
    LLVMValueRef memo = LLVMAddGlobal(b->module, byte, "cpu_fits");
    LLVMSetLinkage(memo, LLVMInternalLinkage);
    LLVMSetInitializer(memo, LLVMConstNull(byte));
    LLVMValueRef remembered = LLVMBuildLoad2(b->ir, byte, memo, "");
    LLVMSetOrdering(remembered, LLVMAtomicOrderingMonotonic);
    LLVMValueRef is_known = test_integer(b, LLVMIntNE, remembered, 0);
    struct branch branch = begin_if(b, is_known);
    begin_else(b, &branch);
    LLVMValueRef fits = check_x86(b, bits);
    LLVMSetOrdering(LLVMBuildStore(b->ir, LLVMBuildZExt(b->ir, fits, byte, ""), memo),
                    LLVMAtomicOrderingMonotonic);
    return end_if(b, &branch, is_known, fits);
}

LLVMValueRef check_cpu(struct builder *b)
{
    enum { HARDWARE_CAPABILITIES = 16 }; /* AT_HWCAP */
    const uint32_t *bits = needed_bits(b->processor);
    if (!bits || !bits[0])
        return LLVMConstAllOnes(integer_type(b, 1));
    if (b->processor->architecture == ARCHITECTURE_AARCH64) {
        set_text_attribute(b, "target-features", "+neon");
        return has_bits(
            b, call_named(b, "getauxval", size_type(b), VALUES(size_constant(b, HARDWARE_CAPABILITIES))),
            bits[0]);
    }
    set_text_attribute(b, "target-cpu", "x86-64");
    set_text_attribute(b, "target-features", "");
    return check_x86_once(b, bits);
}
