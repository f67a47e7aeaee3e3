#ifndef CODEGEN_NATIVE_LLVM_RUNNER_H
#define CODEGEN_NATIVE_LLVM_RUNNER_H

#include "codegen/native/backend.h"

struct text translate_runner(struct context *cx, const struct processor *processor,
                             const struct runner *runner);

#endif
