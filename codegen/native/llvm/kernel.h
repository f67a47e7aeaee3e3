#ifndef CODEGEN_NATIVE_LLVM_KERNEL_H
#define CODEGEN_NATIVE_LLVM_KERNEL_H

#include "codegen/native/backend.h"

struct text translate_kernel(struct context *cx, const struct processor *processor,
                             const struct kernel *kernel);

#endif
