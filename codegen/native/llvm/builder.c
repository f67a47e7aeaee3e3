#include "codegen/native/llvm/builder.h"

#include "codegen/native/llvm/compile.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/BitWriter.h>
#include <llvm/Config/llvm-config.h>
#include <string.h>

enum { MOST_LANES = 4 * MAX_LANES }; /* a vector of words, seen as bytes */

struct job {
    struct builder builder;
    void (*fill)(struct builder *b, const void *argument);
    const void *argument;
    char *complaint;
    LLVMMemoryBufferRef buffer;
    struct text bitcode;
};

static void fill_module(struct context *cx, void *argument)
{
    struct job *job = argument;
    job->fill(&job->builder, job->argument);
    if (LLVMVerifyModule(job->builder.module, LLVMReturnStatusAction, &job->complaint))
        fail(cx, FAULT_BUG, "internal error: invalid LLVM IR for native code: %s", job->complaint);
    job->buffer = LLVMWriteBitcodeToMemoryBuffer(job->builder.module);
    text_append(&job->bitcode, LLVMGetBufferStart(job->buffer), LLVMGetBufferSize(job->buffer));
}

struct text build_module(struct context *cx, const struct processor *processor,
                         void (*fill)(struct builder *b, const void *argument), const void *argument)
{
    LLVMContextRef context = LLVMContextCreate();
    struct job job = {{cx, processor, context, LLVMModuleCreateWithNameInContext("", context),
                       LLVMCreateBuilderInContext(context)},
                      fill,
                      argument,
                      .bitcode = {cx}};
    set_module_target(job.builder.module, processor);
    enum fault fault = context_run(cx, fill_module, &job);
    LLVMDisposeMemoryBuffer(job.buffer);
    LLVMDisposeMessage(job.complaint);
    LLVMDisposeBuilder(job.builder.ir);
    LLVMContextDispose(context);
    if (fault)
        fail_again(cx);
    return job.bitcode;
}

void add_attribute(struct builder *b, LLVMAttributeIndex position, const char *name)
{
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAddAttributeAtIndex(b->function, position, LLVMCreateEnumAttribute(b->context, kind, 0));
}

void set_text_attribute(struct builder *b, const char *name, const char *value)
{
    LLVMAddTargetDependentFunctionAttr(b->function, name, value);
}

LLVMValueRef begin_function(struct builder *b, const char *name, LLVMTypeRef type)
{
    b->function = LLVMAddFunction(b->module, name, type);
    add_attribute(b, LLVMAttributeFunctionIndex, "nounwind");
    set_text_attribute(b, "target-cpu", b->processor->cpu);
    set_text_attribute(b, "tune-cpu", b->processor->tuned_for);
    set_text_attribute(b, "target-features", b->processor->features);
    set_text_attribute(b, "prefer-vector-width", "512");
    set_text_attribute(b, "no-builtins", "");
    set_text_attribute(b, "no-jump-tables", "true");
    /* The warning is the only way in which LLVM's C interface tells the size of a frame. */
    set_text_attribute(b, "warn-stack-size", "0");
    LLVMPositionBuilderAtEnd(b->ir, new_block(b));
    return b->function;
}

LLVMTypeRef integer_type(const struct builder *b, int bits)
{
    return LLVMIntTypeInContext(b->context, (unsigned)bits);
}

LLVMTypeRef size_type(const struct builder *b)
{
    return integer_type(b, b->processor->architecture == ARCHITECTURE_THUMB ? 32 : 64);
}

LLVMTypeRef address_type(const struct builder *b)
{
    return LLVMPointerType(integer_type(b, 8), 0);
}

LLVMTypeRef task_type(const struct builder *b)
{
    LLVMTypeRef params[] = {address_type(b), size_type(b), size_type(b)};
    return LLVMFunctionType(LLVMVoidTypeInContext(b->context), params, COUNT_OF(params), false);
}

LLVMTypeRef vector_of(LLVMTypeRef element, int lanes)
{
    return lanes > 1 ? LLVMVectorType(element, (unsigned)lanes) : element;
}

LLVMTypeRef held_type(const struct builder *b, enum scalar type, int lanes)
{
    return vector_of(type == TYPE_F64 ? LLVMDoubleTypeInContext(b->context)
                     : is_float(type) ? LLVMFloatTypeInContext(b->context)
                                      : integer_type(b, type == TYPE_BOOL ? 1 : 8 * scalar_bytes(type)),
                     lanes);
}

int lanes_of(LLVMValueRef value)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? (int)LLVMGetVectorSize(type) : 1;
}

static LLVMTypeRef lane_type(LLVMValueRef value)
{
    return lanes_of(value) > 1 ? LLVMGetElementType(LLVMTypeOf(value)) : LLVMTypeOf(value);
}

LLVMValueRef in_every_lane(LLVMValueRef constant, int lanes)
{
    LLVMValueRef copies[MOST_LANES];
    for (int lane = 0; lane < lanes; lane++)
        copies[lane] = constant;
    return lanes > 1 ? LLVMConstVector(copies, (unsigned)lanes) : constant;
}

/* LLVM wants the number to fit the type, either with a sign or without. */
static LLVMValueRef integer_constant(LLVMTypeRef type, int64_t value)
{
    return LLVMConstInt(type, (unsigned long long)value, value < 0);
}

LLVMValueRef integer_like(LLVMValueRef model, int64_t value)
{
    return in_every_lane(integer_constant(lane_type(model), value), lanes_of(model));
}

LLVMValueRef float_like(LLVMValueRef model, double value)
{
    return in_every_lane(LLVMConstReal(lane_type(model), value), lanes_of(model));
}

LLVMValueRef size_constant(const struct builder *b, int64_t value)
{
    return integer_constant(size_type(b), value);
}

LLVMValueRef word_constant(const struct builder *b, int64_t value)
{
    return integer_constant(integer_type(b, 32), value);
}

LLVMValueRef binary(struct builder *b, LLVMOpcode op, LLVMValueRef x, LLVMValueRef y)
{
    return LLVMBuildBinOp(b->ir, op, x, y, "");
}

LLVMValueRef with_integer(struct builder *b, LLVMOpcode op, LLVMValueRef x, int64_t number)
{
    return binary(b, op, x, integer_like(x, number));
}

LLVMValueRef with_float(struct builder *b, LLVMOpcode op, LLVMValueRef x, double number)
{
    return binary(b, op, x, float_like(x, number));
}

LLVMValueRef test_integer(struct builder *b, LLVMIntPredicate test, LLVMValueRef x, int64_t number)
{
    return LLVMBuildICmp(b->ir, test, x, integer_like(x, number), "");
}

LLVMValueRef test_float(struct builder *b, LLVMRealPredicate test, LLVMValueRef x, double number)
{
    return LLVMBuildFCmp(b->ir, test, x, float_like(x, number), "");
}

LLVMValueRef choose(struct builder *b, LLVMValueRef condition, LLVMValueRef yes, LLVMValueRef no)
{
    return LLVMBuildSelect(b->ir, condition, yes, no, "");
}

LLVMValueRef bits_of(struct builder *b, LLVMValueRef floats)
{
    return LLVMBuildBitCast(b->ir, floats, held_type(b, TYPE_U32, lanes_of(floats)), "");
}

LLVMValueRef floats_of(struct builder *b, LLVMValueRef bits)
{
    return LLVMBuildBitCast(b->ir, bits, held_type(b, TYPE_F32, lanes_of(bits)), "");
}

LLVMValueRef lane_of(struct builder *b, LLVMValueRef vector, int lane)
{
    return lanes_of(vector) > 1 ? LLVMBuildExtractElement(b->ir, vector, word_constant(b, lane), "") : vector;
}

static LLVMValueRef as_vector(struct builder *b, LLVMValueRef x)
{
    return lanes_of(x) > 1 ? x
                           : LLVMBuildInsertElement(b->ir, LLVMGetPoison(LLVMVectorType(LLVMTypeOf(x), 1)), x,
                                                    word_constant(b, 0), "");
}

LLVMValueRef shuffle(struct builder *b, LLVMValueRef x, LLVMValueRef y, const int *sources, int lanes)
{
    if (lanes == 1)
        return lane_of(b, x, sources[0]);
    LLVMValueRef mask[MOST_LANES];
    for (int lane = 0; lane < lanes; lane++)
        mask[lane] = sources[lane] < 0 ? LLVMGetUndef(integer_type(b, 32)) : word_constant(b, sources[lane]);
    x = as_vector(b, x);
    return LLVMBuildShuffleVector(b->ir, x, y ? y : LLVMGetPoison(LLVMTypeOf(x)),
                                  LLVMConstVector(mask, (unsigned)lanes), "");
}

LLVMValueRef take_lanes(struct builder *b, LLVMValueRef vector, int first, int step, int lanes)
{
    int sources[MOST_LANES] = {0};
    for (int lane = 0; lane < lanes; lane++)
        sources[lane] = first + lane * step < lanes_of(vector) ? first + lane * step : -1;
    return shuffle(b, vector, NULL, sources, lanes);
}

static LLVMValueRef join_two(struct builder *b, LLVMValueRef low, LLVMValueRef high)
{
    int width = (int)max64(2, max64(lanes_of(low), lanes_of(high)));
    int lanes = lanes_of(low) + lanes_of(high);
    int sources[MOST_LANES] = {0};
    for (int lane = 0; lane < lanes; lane++)
        sources[lane] = lane < lanes_of(low) ? lane : width + lane - lanes_of(low);
    low = take_lanes(b, low, 0, 1, width);
    return shuffle(b, low, take_lanes(b, high, 0, 1, width), sources, lanes);
}

LLVMValueRef join(struct builder *b, const LLVMValueRef *parts, int count)
{
    if (count == 1)
        return parts[0];
    bool are_scalars = true;
    for (int i = 0; i < count; i++)
        are_scalars = are_scalars && lanes_of(parts[i]) == 1;
    if (!are_scalars) {
        LLVMValueRef low = join(b, parts, count / 2);
        return join_two(b, low, join(b, parts + count / 2, count - count / 2));
    }
    LLVMValueRef vector = LLVMGetPoison(vector_of(LLVMTypeOf(parts[0]), count));
    for (int i = 0; i < count; i++)
        vector = LLVMBuildInsertElement(b->ir, vector, parts[i], word_constant(b, i), "");
    return vector;
}

LLVMValueRef intrinsic(struct builder *b, const char *name, LLVMValueRef *args, int count)
{
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    if (!id)
        fail(b->cx, FAULT_BUG, "internal error: LLVM has no %s", name);
    LLVMValueRef function = LLVMGetIntrinsicDeclaration(b->module, id, &(LLVMTypeRef){LLVMTypeOf(args[0])},
                                                        LLVMIntrinsicIsOverloaded(id) != 0);
    for (int i = 0; i < count; i++)
        args[i] = LLVMBuildBitCast(b->ir, args[i], LLVMTypeOf(LLVMGetParam(function, (unsigned)i)), "");
    return LLVMBuildCall2(b->ir, LLVMGlobalGetValueType(function), function, args, (unsigned)count, "");
}

LLVMValueRef fenced(struct builder *b, LLVMValueRef floats)
{
    return intrinsic(b, "llvm.arithmetic.fence", VALUES(floats));
}

static LLVMTypeRef function_type(const struct builder *b, LLVMTypeRef result, LLVMValueRef *args, int count)
{
    LLVMTypeRef *types = NEW_ARRAY(b->cx, LLVMTypeRef, count);
    for (int i = 0; i < count; i++)
        types[i] = LLVMTypeOf(args[i]);
    return LLVMFunctionType(result, types, (unsigned)count, false);
}

LLVMValueRef call_named(struct builder *b, const char *name, LLVMTypeRef result, LLVMValueRef *args,
                        int count)
{
    LLVMTypeRef type = function_type(b, result, args, count);
    LLVMValueRef function = LLVMGetNamedFunction(b->module, name);
    return LLVMBuildCall2(b->ir, type, function ? function : LLVMAddFunction(b->module, name, type), args,
                          (unsigned)count, "");
}

LLVMValueRef assembly(struct builder *b, const char *text, const char *constraints, bool has_effects,
                      LLVMTypeRef result, LLVMValueRef *args, int count)
{
    LLVMTypeRef type = function_type(b, result, args, count);
    LLVMValueRef code =
        LLVMGetInlineAsm(type, (char *)text, strlen(text), (char *)constraints, strlen(constraints),
                         has_effects, false, LLVMInlineAsmDialectATT, false);
    LLVMValueRef call = LLVMBuildCall2(b->ir, type, code, args, (unsigned)count, "");
    /* Both take 0 for "touches no memory". */
    const char *pure = LLVM_VERSION_MAJOR >= 16 ? "memory" : "readnone";
    if (!has_effects)
        LLVMAddCallSiteAttribute(
            call, LLVMAttributeFunctionIndex,
            LLVMCreateEnumAttribute(b->context, LLVMGetEnumAttributeKindForName(pure, strlen(pure)), 0));
    return call;
}

LLVMValueRef stack_slot(struct builder *b, LLVMTypeRef type)
{
    LLVMBasicBlockRef current = LLVMGetInsertBlock(b->ir);
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(b->function);
    LLVMPositionBuilder(b->ir, entry, LLVMGetFirstInstruction(entry));
    LLVMValueRef slot = LLVMBuildAlloca(b->ir, type, "");
    LLVMPositionBuilderAtEnd(b->ir, current);
    return slot;
}

LLVMValueRef element_at(struct builder *b, LLVMTypeRef type, LLVMValueRef start, LLVMValueRef index)
{
    return LLVMBuildGEP2(b->ir, type, LLVMBuildBitCast(b->ir, start, LLVMPointerType(type, 0), ""), &index, 1,
                         "");
}

LLVMValueRef load_element_at(struct builder *b, LLVMTypeRef type, LLVMValueRef start, LLVMValueRef index)
{
    return LLVMBuildLoad2(b->ir, type, element_at(b, type, start, index), "");
}

LLVMBasicBlockRef new_block(struct builder *b)
{
    return LLVMAppendBasicBlockInContext(b->context, b->function, "");
}

static void move_to(struct builder *b, LLVMBasicBlockRef next)
{
    LLVMMoveBasicBlockAfter(next, LLVMGetInsertBlock(b->ir));
    LLVMPositionBuilderAtEnd(b->ir, next);
}

void continue_in(struct builder *b, LLVMBasicBlockRef next)
{
    LLVMBuildBr(b->ir, next);
    move_to(b, next);
}

struct branch begin_if(struct builder *b, LLVMValueRef condition)
{
    LLVMBasicBlockRef first = new_block(b);
    struct branch branch = {new_block(b)};
    branch.after = new_block(b);
    LLVMBuildCondBr(b->ir, condition, first, branch.otherwise);
    move_to(b, first);
    return branch;
}

void begin_else(struct builder *b, struct branch *branch)
{
    branch->end_of_first = LLVMGetInsertBlock(b->ir);
    LLVMBuildBr(b->ir, branch->after);
    move_to(b, branch->otherwise);
}

LLVMValueRef end_if(struct builder *b, struct branch *branch, LLVMValueRef yes, LLVMValueRef no)
{
    if (!branch->end_of_first)
        begin_else(b, branch);
    LLVMBasicBlockRef ends[] = {branch->end_of_first, LLVMGetInsertBlock(b->ir)};
    continue_in(b, branch->after);
    if (!yes)
        return NULL;
    LLVMValueRef taken = LLVMBuildPhi(b->ir, LLVMTypeOf(yes), "");
    LLVMAddIncoming(taken, (LLVMValueRef[]){yes, no}, ends, 2);
    return taken;
}

LLVMValueRef begin_loop(struct builder *b, LLVMValueRef first)
{
    LLVMBasicBlockRef before = LLVMGetInsertBlock(b->ir);
    continue_in(b, new_block(b));
    LLVMValueRef counter = LLVMBuildPhi(b->ir, LLVMTypeOf(first), "");
    LLVMAddIncoming(counter, &first, &before, 1);
    return counter;
}

void end_loop(struct builder *b, LLVMValueRef counter, LLVMValueRef end)
{
    LLVMValueRef next = LLVMBuildNSWAdd(b->ir, counter, integer_like(counter, 1), "");
    LLVMBasicBlockRef last = LLVMGetInsertBlock(b->ir);
    LLVMBasicBlockRef after = new_block(b);
    LLVMAddIncoming(counter, &next, &last, 1);
    LLVMBuildCondBr(b->ir, LLVMBuildICmp(b->ir, LLVMIntNE, next, end, ""), LLVMGetInstructionParent(counter),
                    after);
    move_to(b, after);
}
