/* The reference: segmented IR run as plain nested loops, through LLVM.
 *
 * It is a module of its own, opened with RTLD_LOCAL, because an OpenCL driver may bring another LLVM into
 * the process, and the two crash if they see each other's symbols. It takes nothing from the passes, so a
 * bug there cannot hide by appearing on both sides of a comparison. */
#ifndef CODEGEN_LLVM_REFERENCE_H
#define CODEGEN_LLVM_REFERENCE_H

#include "ir/program.h"
#include "ir/table.h"
#include "ir/text.h"

#define REFERENCE_MODULE "clconv-reference.so"
#define REFERENCE_SYMBOL "clconv_reference"

struct reference {
    /* `memory` maps arrays to their bytes: the inputs, and the results that the caller wants. */
    void (*evaluate)(struct context *cx, struct stmts body, const struct table *memory);
    void (*print)(struct text *text, struct stmts body);
};

#endif
