#ifndef CODEGEN_NATIVE_LLVM_ARITHMETIC_H
#define CODEGEN_NATIVE_LLVM_ARITHMETIC_H

#include "codegen/native/llvm/builder.h"

/* The operation of `e` on the values of its arguments. */
LLVMValueRef apply_operation(struct builder *b, const struct expr *e, LLVMValueRef *args);
LLVMValueRef compare(struct builder *b, enum opcode op, enum scalar type, LLVMValueRef x, LLVMValueRef y);

#endif
