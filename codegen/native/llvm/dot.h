#ifndef CODEGEN_NATIVE_LLVM_DOT_H
#define CODEGEN_NATIVE_LLVM_DOT_H

#include "codegen/native/llvm/builder.h"

/* As `make_dot_words`. */
LLVMValueRef dot_words(struct builder *b, enum dot_kind kind, LLVMValueRef sum, LLVMValueRef x,
                       LLVMValueRef y);

#endif
