#ifndef CODEGEN_NATIVE_LLVM_CONVERSIONS_H
#define CODEGEN_NATIVE_LLVM_CONVERSIONS_H

#include "codegen/native/llvm/builder.h"

/* `is_in_range` promises that a float is a number that its integer type can hold. */
LLVMValueRef convert(struct builder *b, enum scalar to, enum scalar from, LLVMValueRef x, bool is_in_range);
/* The 16 bits of the nearest half to a float of type `from`, and the f32 that such bits stand for. */
LLVMValueRef half_bits_of(struct builder *b, enum scalar from, LLVMValueRef x);
LLVMValueRef value_of_half(struct builder *b, LLVMValueRef bits);

#endif
