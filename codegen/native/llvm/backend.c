/* The module's entry for native code. */
#include "codegen/native/llvm/compile.h"
#include "codegen/native/llvm/kernel.h"
#include "codegen/native/llvm/runner.h"

#include <llvm/Config/llvm-config.h>

__attribute__((visibility("default"))) const struct backend clconv_backend = {
    translate_kernel, translate_runner, compile_units,
    PACKAGE_VERSION " " LLVM_VERSION_STRING " " NATIVE_PASSES("instcombine")};
