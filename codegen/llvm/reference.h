/* The reference: segmented IR run as plain nested loops, through LLVM.
 *
 * It is in a module, with LLVM and the C++ library linked in and hidden. An OpenCL driver may bring
 * other releases of both into the process: shared ones would bind to each other's symbols and crash, or keep
 * the driver from loading. It takes nothing from the passes, so a bug there cannot hide by appearing on both
 * sides of a comparison. */
#ifndef CODEGEN_LLVM_REFERENCE_H
#define CODEGEN_LLVM_REFERENCE_H

#include "ir/program.h"
#include "ir/table.h"
#include "ir/text.h"

#define LLVM_MODULE "clconv-llvm.so"
#define REFERENCE_SYMBOL "clconv_reference"

struct reference {
    /* `memory` maps arrays to their bytes: the inputs, and the results that the caller wants. */
    void (*evaluate)(struct context *cx, struct stmts body, const struct table *memory);
    void (*print)(struct text *text, struct stmts body);
};

#endif
