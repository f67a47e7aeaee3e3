/* An object's `run`: it checks the CPU and its arguments, and then follows a table of launches.
 *
 * The table holds no address, so it needs no relocation when the program starts. */
#include "codegen/native/llvm/runner.h"

#include "codegen/native/llvm/cpu_check.h"
#include "runtime/plan_format.h"

enum { PARAM_ARENA, PARAM_INPUTS, PARAM_OUTPUTS, PARAM_THREADS, PARAM_COUNT };
/* The words of a launch in the table. After all the launches, each argument has a buffer and a block. */
enum { LAUNCH_KERNEL, LAUNCH_GROUPS, LAUNCH_ARGUMENTS, LAUNCH_ARGUMENT_COUNT, LAUNCH_WORDS };

static const struct plan_launch *launches_of(const struct plan_header *plan)
{
    return (const void *)((const char *)plan + plan_layout_of(plan).launches);
}

static LLVMValueRef hidden(LLVMValueRef global)
{
    LLVMSetVisibility(global, LLVMHiddenVisibility);
    return global;
}

static LLVMValueRef distance_to(struct builder *b, LLVMValueRef table, const char *function)
{
    LLVMValueRef kernel = LLVMGetNamedFunction(b->module, function);
    kernel = kernel ? kernel : hidden(LLVMAddFunction(b->module, function, task_type(b)));
    return LLVMConstTruncOrBitCast(
        LLVMConstSub(LLVMConstPtrToInt(kernel, size_type(b)), LLVMConstPtrToInt(table, size_type(b))),
        integer_type(b, 32));
}

static LLVMValueRef build_table(struct builder *b, const struct runner *runner)
{
    const struct plan_header *plan = runner->plan;
    const struct plan_argument *arguments =
        (const void *)((const char *)plan + plan_layout_of(plan).arguments);
    unsigned first_argument = LAUNCH_WORDS * plan->launch_count;
    unsigned count = first_argument + 2 * plan->argument_count;
    LLVMValueRef table = LLVMAddGlobal(b->module, LLVMArrayType(integer_type(b, 32), count), "launches");
    LLVMValueRef *words = NEW_ARRAY(b->cx, LLVMValueRef, count);
    LLVMValueRef *next = words;
    for (uint32_t i = 0; i < plan->launch_count; i++) {
        const struct plan_launch *launch = &launches_of(plan)[i];
        *next++ = distance_to(b, table, runner->launches.at[i]->function);
        *next++ = word_constant(b, launch->groups);
        *next++ = word_constant(b, first_argument + 2 * launch->first_argument);
        *next++ = word_constant(b, launch->argument_count);
    }
    for (uint32_t i = 0; i < plan->argument_count; i++) {
        *next++ = word_constant(b, arguments[i].buffer);
        *next++ = word_constant(b, arguments[i].block);
    }
    LLVMSetInitializer(table, LLVMConstArray(integer_type(b, 32), words, count));
    LLVMSetGlobalConstant(table, true);
    LLVMSetLinkage(table, LLVMInternalLinkage);
    return table;
}

static void return_unless(struct builder *b, LLVMValueRef holds, int status)
{
    LLVMBasicBlockRef failed = new_block(b);
    LLVMBasicBlockRef next = new_block(b);
    LLVMBuildCondBr(b->ir, holds, next, failed);
    LLVMPositionBuilderAtEnd(b->ir, failed);
    LLVMBuildRet(b->ir, word_constant(b, status));
    LLVMPositionBuilderAtEnd(b->ir, next);
}

static LLVMValueRef not_null(struct builder *b, LLVMValueRef pointer)
{
    return_unless(b, LLVMBuildIsNotNull(b->ir, pointer, ""), RUN_NULL_POINTER);
    return pointer;
}

static LLVMValueRef bytes_past(struct builder *b, LLVMValueRef start, LLVMValueRef bytes)
{
    return element_at(b, integer_type(b, 8), start, bytes);
}

static LLVMValueRef aligned_arena(struct builder *b, const struct runner *runner)
{
    LLVMValueRef arena = LLVMGetParam(b->function, PARAM_ARENA);
    if (!((const struct plan_header *)runner->plan)->arena_bytes)
        return arena;
    LLVMValueRef place = LLVMBuildPtrToInt(b->ir, not_null(b, arena), size_type(b), "");
    return bytes_past(
        b, arena,
        with_integer(b, LLVMAnd, LLVMBuildNeg(b->ir, place, ""), arena_alignment(b->processor) - 1));
}

/* Kernels write one element of an output that has none. That goes to the stack. */
static LLVMValueRef tensor_address(struct builder *b, const struct plan_header *plan, uint32_t position)
{
    const struct plan_tensor *tensor = (const struct plan_tensor *)(plan + 1) + position;
    for (uint32_t d = 0; d < tensor->rank; d++)
        if (!tensor->dims[d])
            return bytes_past(b, stack_slot(b, integer_type(b, 64)), size_constant(b, 0));
    bool is_input = position < plan->input_count;
    LLVMValueRef list = not_null(b, LLVMGetParam(b->function, is_input ? PARAM_INPUTS : PARAM_OUTPUTS));
    LLVMValueRef index = size_constant(b, is_input ? position : position - plan->input_count);
    return not_null(b, load_element_at(b, address_type(b), list, index));
}

static LLVMValueRef list_buffers(struct builder *b, const struct runner *runner)
{
    const struct plan_header *plan = runner->plan;
    uint32_t count = PLAN_FIRST_TENSOR + plan->input_count + plan->output_count;
    LLVMValueRef buffers = stack_slot(b, LLVMArrayType(address_type(b), count));
    for (uint32_t i = 0; i < count; i++) {
        LLVMValueRef start = i == PLAN_CONSTANTS
                                 ? hidden(LLVMAddGlobal(b->module, integer_type(b, 8), RUNNER_CONSTANTS))
                             : i == PLAN_ARENA ? aligned_arena(b, runner)
                                               : tensor_address(b, plan, i - PLAN_FIRST_TENSOR);
        LLVMBuildStore(b->ir, start, element_at(b, address_type(b), buffers, size_constant(b, i)));
    }
    return buffers;
}

static LLVMValueRef table_word(struct builder *b, LLVMValueRef record, int field)
{
    LLVMValueRef word = load_element_at(b, integer_type(b, 32), record, size_constant(b, field));
    return LLVMBuildSExtOrBitCast(b->ir, word, size_type(b), "");
}

static LLVMValueRef record_at(struct builder *b, LLVMValueRef records, LLVMValueRef index, int words)
{
    return element_at(b, integer_type(b, 32), records, with_integer(b, LLVMMul, index, words));
}

static LLVMValueRef list_arguments(struct builder *b, const struct plan_header *plan, LLVMValueRef table,
                                   LLVMValueRef launch, LLVMValueRef buffers)
{
    int64_t most = 1;
    for (uint32_t i = 0; i < plan->launch_count; i++)
        most = max64(most, launches_of(plan)[i].argument_count);
    LLVMValueRef addresses = stack_slot(b, LLVMArrayType(address_type(b), (unsigned)most));
    LLVMValueRef arguments = record_at(b, table, table_word(b, launch, LAUNCH_ARGUMENTS), 1);
    LLVMValueRef count = table_word(b, launch, LAUNCH_ARGUMENT_COUNT);
    struct branch has_any = begin_if(b, test_integer(b, LLVMIntNE, count, 0));
    LLVMValueRef position = begin_loop(b, size_constant(b, 0));
    LLVMValueRef argument = record_at(b, arguments, position, 2);
    LLVMValueRef buffer = load_element_at(b, address_type(b), buffers, table_word(b, argument, 0));
    LLVMValueRef address =
        bytes_past(b, buffer, with_integer(b, LLVMMul, table_word(b, argument, 1), PLAN_BLOCK));
    LLVMBuildStore(b->ir, address, element_at(b, address_type(b), addresses, position));
    end_loop(b, position, count);
    end_if(b, &has_any, NULL, NULL);
    return bytes_past(b, addresses, size_constant(b, 0));
}

static void call_address(struct builder *b, LLVMValueRef address, LLVMValueRef *args, int count)
{
    LLVMTypeRef params[PARAM_COUNT];
    for (int i = 0; i < count; i++)
        params[i] = LLVMTypeOf(args[i]);
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(b->context), params, (unsigned)count, false);
    LLVMBuildCall2(b->ir, type, LLVMBuildBitCast(b->ir, address, LLVMPointerType(type, 0), ""), args,
                   (unsigned)count, "");
}

/* The caller's threads are a clconv_threads. */
static void start_launch(struct builder *b, LLVMValueRef kernel, LLVMValueRef addresses, LLVMValueRef groups)
{
    LLVMValueRef threads = LLVMGetParam(b->function, PARAM_THREADS);
    LLVMValueRef has_threads = LLVMBuildIsNotNull(b->ir, threads, "");
    struct branch is_shared =
        begin_if(b, binary(b, LLVMAnd, has_threads, test_integer(b, LLVMIntUGT, groups, 1)));
    LLVMValueRef parallel_for = load_element_at(b, address_type(b), threads, size_constant(b, 0));
    LLVMValueRef pool = load_element_at(b, address_type(b), threads, size_constant(b, 1));
    call_address(b, parallel_for, VALUES(pool, kernel, addresses, groups));
    begin_else(b, &is_shared);
    call_address(b, kernel, VALUES(addresses, size_constant(b, 0), groups));
    end_if(b, &is_shared, NULL, NULL);
}

static void build_runner(struct builder *b, const void *argument)
{
    const struct runner *runner = argument;
    const struct plan_header *plan = runner->plan;
    LLVMTypeRef params[PARAM_COUNT] = {address_type(b), address_type(b), address_type(b), address_type(b)};
    begin_function(b, UNIT_ENTRY, LLVMFunctionType(integer_type(b, 32), params, PARAM_COUNT, false));
    return_unless(b, check_cpu(b), RUN_WRONG_CPU);
    LLVMValueRef buffers = list_buffers(b, runner);
    if (plan->launch_count) {
        LLVMValueRef table = build_table(b, runner);
        LLVMValueRef number = begin_loop(b, size_constant(b, 0));
        LLVMValueRef launch = record_at(b, table, number, LAUNCH_WORDS);
        LLVMValueRef addresses = list_arguments(b, plan, table, launch, buffers);
        LLVMValueRef kernel = bytes_past(b, table, table_word(b, launch, LAUNCH_KERNEL));
        start_launch(b, kernel, addresses, table_word(b, launch, LAUNCH_GROUPS));
        end_loop(b, number, size_constant(b, plan->launch_count));
    }
    LLVMBuildRet(b->ir, word_constant(b, RUN_DONE));
}

struct text translate_runner(struct context *cx, const struct processor *processor,
                             const struct runner *runner)
{
    return build_module(cx, processor, build_runner, runner);
}
