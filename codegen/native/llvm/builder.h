/* Builds one LLVM module. These are short forms of what LLVM's C interface says at length. */
#ifndef CODEGEN_NATIVE_LLVM_BUILDER_H
#define CODEGEN_NATIVE_LLVM_BUILDER_H

#include "codegen/native/backend.h"

#include <llvm-c/Core.h>

struct builder {
    struct context *cx;
    const struct processor *processor;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef ir;
    LLVMValueRef function; /* the one being built */
};

/* A list of values and its length, as two arguments. */
#define VALUES(...) (LLVMValueRef[]){__VA_ARGS__}, COUNT_OF(((LLVMValueRef[]){__VA_ARGS__}))

/* The bitcode of the module that `fill` builds. */
struct text build_module(struct context *cx, const struct processor *processor,
                         void (*fill)(struct builder *b, const void *argument), const void *argument);
/* Goes on in a new function. */
LLVMValueRef begin_function(struct builder *b, const char *name, LLVMTypeRef type);
void add_attribute(struct builder *b, LLVMAttributeIndex position, const char *name);
void set_text_attribute(struct builder *b, const char *name, const char *value);

/* ---- Types ---- */

LLVMTypeRef integer_type(const struct builder *b, int bits);
/* As wide as a pointer. */
LLVMTypeRef size_type(const struct builder *b);
LLVMTypeRef address_type(const struct builder *b);
LLVMTypeRef task_type(const struct builder *b);
/* One lane is a scalar. */
LLVMTypeRef vector_of(LLVMTypeRef element, int lanes);
/* Of a value in a register, where a half is a float. */
LLVMTypeRef held_type(const struct builder *b, enum scalar type, int lanes);
int lanes_of(LLVMValueRef value);

/* ---- Values ---- */

/* The constant in every lane, with the type of `model`. */
LLVMValueRef integer_like(LLVMValueRef model, int64_t value);
LLVMValueRef float_like(LLVMValueRef model, double value);
LLVMValueRef size_constant(const struct builder *b, int64_t value);
LLVMValueRef word_constant(const struct builder *b, int64_t value);
LLVMValueRef in_every_lane(LLVMValueRef constant, int lanes);

LLVMValueRef binary(struct builder *b, LLVMOpcode op, LLVMValueRef x, LLVMValueRef y);
/* `x op number`, for integers; then for floats. */
LLVMValueRef with_integer(struct builder *b, LLVMOpcode op, LLVMValueRef x, int64_t number);
LLVMValueRef with_float(struct builder *b, LLVMOpcode op, LLVMValueRef x, double number);
LLVMValueRef test_integer(struct builder *b, LLVMIntPredicate test, LLVMValueRef x, int64_t number);
LLVMValueRef test_float(struct builder *b, LLVMRealPredicate test, LLVMValueRef x, double number);
LLVMValueRef choose(struct builder *b, LLVMValueRef condition, LLVMValueRef yes, LLVMValueRef no);
/* The bits of each lane as a u32, and as an f32. */
LLVMValueRef bits_of(struct builder *b, LLVMValueRef floats);
LLVMValueRef floats_of(struct builder *b, LLVMValueRef bits);

LLVMValueRef lane_of(struct builder *b, LLVMValueRef vector, int lane);
/* Lanes of `x` followed by `y`, which may be NULL. A negative source leaves its lane undefined. */
LLVMValueRef shuffle(struct builder *b, LLVMValueRef x, LLVMValueRef y, const int *sources, int lanes);
/* Lanes `first`, `first + step` and so on. */
LLVMValueRef take_lanes(struct builder *b, LLVMValueRef vector, int first, int step, int lanes);
LLVMValueRef join(struct builder *b, const LLVMValueRef *parts, int count);

/* ---- Calls ---- */

/* An intrinsic that has one form, or one for each type of its first argument. The arguments keep their bits
 * and take the types that it wants. */
LLVMValueRef intrinsic(struct builder *b, const char *name, LLVMValueRef *args, int count);
/* The same floats, but LLVM joins nothing before them with anything after. It costs no instruction. */
LLVMValueRef fenced(struct builder *b, LLVMValueRef floats);
LLVMValueRef call_named(struct builder *b, const char *name, LLVMTypeRef result, LLVMValueRef *args,
                        int count);
LLVMValueRef assembly(struct builder *b, const char *text, const char *constraints, bool has_effects,
                      LLVMTypeRef result, LLVMValueRef *args, int count);

/* ---- Memory and control ---- */

LLVMValueRef stack_slot(struct builder *b, LLVMTypeRef type);
/* Element `index` of an array of `type` at `start`, which is a pointer of any type. */
LLVMValueRef element_at(struct builder *b, LLVMTypeRef type, LLVMValueRef start, LLVMValueRef index);
LLVMValueRef load_element_at(struct builder *b, LLVMTypeRef type, LLVMValueRef start, LLVMValueRef index);

LLVMBasicBlockRef new_block(struct builder *b);
/* Ends the current block with a jump to `next`, and goes on there. */
void continue_in(struct builder *b, LLVMBasicBlockRef next);

struct branch {
    LLVMBasicBlockRef otherwise;
    LLVMBasicBlockRef after;
    LLVMBasicBlockRef end_of_first;
};

struct branch begin_if(struct builder *b, LLVMValueRef condition);
void begin_else(struct builder *b, struct branch *branch);
/* Gives the value of the side that was taken, unless they are NULL. */
LLVMValueRef end_if(struct builder *b, struct branch *branch, LLVMValueRef yes, LLVMValueRef no);

/* Returns the counter of a loop that runs at least once. */
LLVMValueRef begin_loop(struct builder *b, LLVMValueRef first);
void end_loop(struct builder *b, LLVMValueRef counter, LLVMValueRef end);

#endif
