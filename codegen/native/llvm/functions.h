#ifndef CODEGEN_NATIVE_LLVM_FUNCTIONS_H
#define CODEGEN_NATIVE_LLVM_FUNCTIONS_H

#include "codegen/native/llvm/builder.h"

/* `x * y + z`, rounded once where the CPU can. */
LLVMValueRef multiply_add(struct builder *b, LLVMValueRef x, LLVMValueRef y, LLVMValueRef z);
/* `fmod`, or one that `is_approximated`. `y` is NULL if it takes one argument. */
LLVMValueRef apply_function(struct builder *b, enum opcode op, enum scalar type, LLVMValueRef x,
                            LLVMValueRef y);

#endif
