#ifndef CODEGEN_NATIVE_LLVM_CPU_CHECK_H
#define CODEGEN_NATIVE_LLVM_CPU_CHECK_H

#include "codegen/native/llvm/builder.h"

/* Whether the CPU that runs the code has the processor's instructions. It also keeps the function being built
 * to those that every CPU of the architecture has. */
LLVMValueRef check_cpu(struct builder *b);

#endif
