/* Steps. A group is one item, so the loops that items share are plain ones, and a barrier is nothing. */
#include "codegen/native/llvm/steps.h"

#include "codegen/native/llvm/conversions.h"
#include "codegen/native/llvm/functions.h"

#include <string.h>

static void translate_loop(struct translator *t, const struct step *loop)
{
    LLVMValueRef counter = begin_loop(t->b, size_constant(t->b, 0));
    table_put(&t->indices, loop->var, counter);
    table_put(&t->values, loop->var, NULL);
    translate_steps(t, loop->body);
    end_loop(t->b, counter, size_constant(t->b, extent_of(loop->var)));
}

static void translate_if(struct translator *t, const struct step *step)
{
    struct branch branch = begin_if(t->b, translate(t, step->args.at[0]));
    translate_steps(t, step->body);
    begin_else(t->b, &branch);
    translate_steps(t, step->otherwise);
    end_if(t->b, &branch, NULL, NULL);
}

static void translate_while(struct translator *t, const struct step *step)
{
    struct builder *b = t->b;
    LLVMBasicBlockRef test = new_block(b);
    continue_in(b, test);
    LLVMValueRef goes_on = translate(t, step->args.at[0]);
    LLVMBasicBlockRef body = new_block(b);
    LLVMBasicBlockRef after = new_block(b);
    LLVMBuildCondBr(b->ir, goes_on, body, after);
    LLVMPositionBuilderAtEnd(b->ir, body);
    translate_steps(t, step->body);
    LLVMBuildBr(b->ir, test);
    LLVMPositionBuilderAtEnd(b->ir, after);
}

static void translate_declaration(struct translator *t, const struct step *step)
{
    const struct var *var = step->var;
    LLVMValueRef value = translate(t, step->args.at[0]);
    if (table_number(&t->assigned, var)) {
        table_put(&t->slots, var, stack_slot(t->b, LLVMTypeOf(value)));
        LLVMBuildStore(t->b->ir, value, table_get(&t->slots, var));
        return;
    }
    /* Whichever form goes unused, LLVM drops. */
    LLVMValueRef index =
        var->type == TYPE_I32 && var->lanes == 1 ? translate_index(t, step->args.at[0]) : NULL;
    table_put(&t->values, var, value);
    table_put(&t->indices, var, index);
}

static void translate_assignment(struct translator *t, const struct step *step)
{
    const struct expr *product = accumulated_product(step);
    LLVMValueRef value = translate(t, product ? step->args.at[0]->args.at[0] : step->args.at[0]);
    if (product) {
        LLVMValueRef factor = translate(t, product->args.at[0]);
        value = multiply_add(t->b, factor, translate(t, product->args.at[1]), value);
    }
    LLVMBuildStore(t->b->ir, value, table_get(&t->slots, step->var));
}

static LLVMValueRef stored_value(struct translator *t, struct expr *value)
{
    if (value->type == TYPE_BOOL)
        return convert(t->b, TYPE_U8, TYPE_BOOL, translate(t, value), false);
    if (value->type != TYPE_F16)
        return translate(t, value);
    /* Storing a half rounds it anyway. */
    value = is_op(value, OP_CONVERT) && is_float(value->args.at[0]->type) ? value->args.at[0] : value;
    return half_bits_of(t->b, value->type, translate(t, value));
}

static LLVMValueRef store_to(struct builder *b, LLVMValueRef value, LLVMValueRef address, int alignment)
{
    LLVMValueRef store =
        LLVMBuildStore(b->ir, value, element_at(b, LLVMTypeOf(value), address, size_constant(b, 0)));
    LLVMSetAlignment(store, (unsigned)alignment);
    return store;
}

/* Such a store does not first fetch the line that it replaces. It needs an aligned address. */
static void stream_to(struct builder *b, LLVMValueRef value, LLVMValueRef address, int element_bytes)
{
    static const char hint[] = "nontemporal";
    int bytes = lanes_of(value) * element_bytes;
    LLVMValueRef place = LLVMBuildPtrToInt(b->ir, address, size_type(b), "");
    struct branch branch =
        begin_if(b, test_integer(b, LLVMIntEQ, with_integer(b, LLVMAnd, place, bytes - 1), 0));
    LLVMMetadataRef one = LLVMValueAsMetadata(word_constant(b, 1));
    LLVMSetMetadata(store_to(b, value, address, bytes),
                    LLVMGetMDKindIDInContext(b->context, hint, strlen(hint)),
                    LLVMMetadataAsValue(b->context, LLVMMDNodeInContext2(b->context, &one, 1)));
    /* Without it, LLVM joins the two stores into a plain one. */
    assembly(b, "", "", true, LLVMVoidTypeInContext(b->context), NULL, 0);
    begin_else(b, &branch);
    store_to(b, value, address, element_bytes);
    end_if(b, &branch, NULL, NULL);
}

static void translate_store(struct translator *t, const struct step *store)
{
    struct expr *const *args = store->args.at;
    bool is_guarded = !is_value(args[STORE_GUARD], 1);
    struct branch branch = is_guarded ? begin_if(t->b, translate(t, args[STORE_GUARD])) : (struct branch){0};
    LLVMValueRef value = stored_value(t, args[STORE_VALUE]);
    LLVMValueRef address = translate_address(t, store->var, args[STORE_OFFSET]);
    if (passes_caches(t->kernel, store)) {
        stream_to(t->b, value, address, scalar_bytes(store->var->type));
        t->has_streamed = true;
    } else {
        store_to(t->b, value, address, scalar_bytes(store->var->type));
    }
    if (is_guarded)
        end_if(t->b, &branch, NULL, NULL);
}

static LLVMAtomicRMWBinOp atomic_operation(enum atomic atomic, bool with_sign)
{
    switch (atomic) {
    case ATOMIC_ADD: return LLVMAtomicRMWBinOpAdd;
    case ATOMIC_MIN: return with_sign ? LLVMAtomicRMWBinOpMin : LLVMAtomicRMWBinOpUMin;
    case ATOMIC_MAX: return with_sign ? LLVMAtomicRMWBinOpMax : LLVMAtomicRMWBinOpUMax;
    case ATOMIC_AND: return LLVMAtomicRMWBinOpAnd;
    case ATOMIC_OR: return LLVMAtomicRMWBinOpOr;
    case ATOMIC_XOR: return LLVMAtomicRMWBinOpXor;
    default: return LLVMAtomicRMWBinOpXchg;
    }
}

/* Only the word is shared: the end of a launch orders everything else. */
static void translate_atomic(struct translator *t, const struct step *step)
{
    const LLVMAtomicOrdering relaxed = LLVMAtomicOrderingMonotonic;
    struct builder *b = t->b;
    struct expr *const *args = step->args.at;
    LLVMValueRef value = translate(t, args[ATOMIC_VALUE]);
    LLVMValueRef word = element_at(b, LLVMTypeOf(value), table_get(&t->values, step->var),
                                   translate_index(t, args[ATOMIC_OFFSET]));
    LLVMValueRef old;
    if (step->atomic == ATOMIC_CMPXCHG) {
        LLVMValueRef expected = translate(t, args[ATOMIC_EXPECTED]);
        old = LLVMBuildExtractValue(
            b->ir, LLVMBuildAtomicCmpXchg(b->ir, word, expected, value, relaxed, relaxed, false), 0, "");
    } else {
        LLVMAtomicRMWBinOp op = atomic_operation(step->atomic, is_signed(args[ATOMIC_VALUE]->type));
        old = LLVMBuildAtomicRMW(b->ir, op, word, value, relaxed, false);
    }
    if (step->old)
        LLVMBuildStore(b->ir, old, table_get(&t->slots, step->old));
}

static void translate_prefetch(struct translator *t, const struct step *step)
{
    enum { FOR_READING = 0, INTO_SECOND_CACHE = 2, INTO_FIRST_CACHE = 3, OF_DATA = 1 };
    struct builder *b = t->b;
    LLVMValueRef address =
        LLVMBuildBitCast(b->ir, translate_address(t, step->var, step->args.at[0]), address_type(b), "");
    intrinsic(b, "llvm.prefetch",
              VALUES(address, word_constant(b, FOR_READING),
                     word_constant(b, step->is_near ? INTO_FIRST_CACHE : INTO_SECOND_CACHE),
                     word_constant(b, OF_DATA)));
}

static void translate_step(struct translator *t, const struct step *step)
{
    switch (step->kind) {
    case STEP_LOOP: translate_loop(t, step); break;
    case STEP_IF: translate_if(t, step); break;
    case STEP_WHILE: translate_while(t, step); break;
    case STEP_DECLARE: translate_declaration(t, step); break;
    case STEP_ASSIGN: translate_assignment(t, step); break;
    case STEP_STORE: translate_store(t, step); break;
    case STEP_ATOMIC: translate_atomic(t, step); break;
    case STEP_PREFETCH: translate_prefetch(t, step); break;
    case STEP_UPDATE: fail(t->b->cx, FAULT_BUG, "internal error: an update reached the native writer");
    case STEP_FENCE: /* it serves locks, which only the items of a group share */
    case STEP_BARRIER: break;
    }
}

void translate_steps(struct translator *t, struct steps steps)
{
    EACH (step, step, steps)
        translate_step(t, step);
}
