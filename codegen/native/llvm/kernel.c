/* A kernel is two functions. One runs a group, and takes each array as a parameter, since only there can LLVM
 * be told that they do not overlap. The entry calls it for a range of groups. */
#include "codegen/native/llvm/kernel.h"

#include "codegen/native/llvm/steps.h"

static void declare_arrays(struct translator *t, struct vars buffers)
{
    struct builder *b = t->b;
    struct table shared = {b->cx};
    struct steps all = all_steps(b->cx, t->kernel->body);
    EACH (step, step, all) {
        if (step->kind == STEP_ATOMIC)
            table_visit(&shared, step->var);
        if (step->kind == STEP_ASSIGN || step->old)
            table_visit(&t->assigned, step->old ? step->old : step->var);
    }
    for (int i = 0; i < buffers.count; i++) {
        table_put(&t->values, buffers.at[i], LLVMGetParam(b->function, (unsigned)i + 1));
        if (!table_number(&shared, buffers.at[i]))
            add_attribute(b, (unsigned)i + 2, "noalias");
    }
    EACH (var, array, t->kernel->arrays) {
        if (array->memory == MEMORY_GLOBAL)
            continue;
        LLVMValueRef slot = stack_slot(
            b, LLVMArrayType(stored_type(b, array->type, 1), (unsigned)shape_elements(array->shape)));
        LLVMSetAlignment(slot, (unsigned)max64(sizeof(int64_t), b->processor->vector_bytes));
        table_put(&t->values, array, slot);
    }
}

static LLVMValueRef build_group(struct builder *b, const struct kernel *kernel, struct vars buffers)
{
    LLVMTypeRef *params = NEW_ARRAY(b->cx, LLVMTypeRef, buffers.count + 1);
    for (int i = 0; i <= buffers.count; i++)
        params[i] = i ? address_type(b) : size_type(b);
    begin_function(
        b, "group",
        LLVMFunctionType(LLVMVoidTypeInContext(b->context), params, (unsigned)buffers.count + 1, false));
    LLVMSetLinkage(b->function, LLVMInternalLinkage);
    struct translator t = {b, kernel, {b->cx}, {b->cx}, {b->cx}, {b->cx}};
    table_put(&t.indices, kernel->group_id, LLVMGetParam(b->function, 0));
    table_put(&t.indices, kernel->item_id, size_constant(b, 0));
    declare_arrays(&t, buffers);
    translate_steps(&t, kernel->body);
    /* A pool's own release does not order such stores on x86. */
    if (t.has_streamed)
        LLVMBuildFence(b->ir, LLVMAtomicOrderingSequentiallyConsistent, false, "");
    LLVMBuildRetVoid(b->ir);
    return b->function;
}

static void build_kernel(struct builder *b, const void *kernel)
{
    struct vars buffers = kernel_buffers(b->cx, kernel);
    LLVMValueRef group = build_group(b, kernel, buffers);
    LLVMValueRef entry = begin_function(b, UNIT_ENTRY, task_type(b));
    LLVMValueRef first = LLVMGetParam(entry, 1);
    LLVMValueRef end = LLVMGetParam(entry, 2);
    struct branch has_work = begin_if(b, LLVMBuildICmp(b->ir, LLVMIntULT, first, end, ""));
    LLVMValueRef *args = NEW_ARRAY(b->cx, LLVMValueRef, buffers.count + 1);
    args[0] = begin_loop(b, first);
    for (int i = 0; i < buffers.count; i++)
        args[i + 1] = load_element_at(b, address_type(b), LLVMGetParam(entry, 0), size_constant(b, i));
    LLVMBuildCall2(b->ir, LLVMGlobalGetValueType(group), group, args, (unsigned)buffers.count + 1, "");
    end_loop(b, args[0], end);
    end_if(b, &has_work, NULL, NULL);
    LLVMBuildRetVoid(b->ir);
}

struct text translate_kernel(struct context *cx, const struct processor *processor,
                             const struct kernel *kernel)
{
    return build_module(cx, processor, build_kernel, kernel);
}
