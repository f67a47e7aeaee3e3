#ifndef CODEGEN_NATIVE_LLVM_STEPS_H
#define CODEGEN_NATIVE_LLVM_STEPS_H

#include "codegen/native/llvm/expr.h"

void translate_steps(struct translator *t, struct steps steps);

#endif
