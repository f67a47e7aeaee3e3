#ifndef CODEGEN_NATIVE_LLVM_COMPILE_H
#define CODEGEN_NATIVE_LLVM_COMPILE_H

#include "codegen/native/backend.h"

#include <llvm-c/Core.h>

/* Kernels come scheduled, unrolled and in vectors. LLVM only tidies them and moves work out of loops. */
#define NATIVE_PASSES(combine) \
    "function(sroa,early-cse<memssa>," combine ",simplifycfg,loop-mssa(licm),early-cse<memssa>," combine ")"

void set_module_target(LLVMModuleRef module, const struct processor *processor);
void compile_units(struct context *cx, const struct processor *processor, struct units units,
                   bool as_assembly);

#endif
