/* Segmented IR to LLVM IR. Private to the reference. */
#ifndef CODEGEN_LLVM_TRANSLATE_H
#define CODEGEN_LLVM_TRANSLATE_H

#include "ir/program.h"
#include "ir/table.h"

#include <llvm-c/Core.h>

/* The entry takes the address of each array in `slots`. */
#define ENTRY_NAME "run"

struct translator {
    struct context *cx;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMBuilderRef prologue; /* at the end of the current function's first block */
    LLVMValueRef function;
    struct vars slots;
    struct table slot_of;
    struct table addresses; /* of arrays, in the current function */
    struct table scalars;   /* indices and operands */
};

void translate_stmts(struct translator *t, struct stmts body);

/* The type of a value in a register. An f16 is held as an f32. */
LLVMTypeRef value_type(const struct translator *t, enum scalar type);
LLVMValueRef offset_constant(const struct translator *t, int64_t value);
/* Straight-line code for each expression, in a new array. */
LLVMValueRef *translate_exprs(struct translator *t, struct exprs exprs);
LLVMValueRef translate_conversion(struct translator *t, enum scalar to, enum scalar from, LLVMValueRef value);
/* The row-major offset of `indices`, and whether they are all in range. */
LLVMValueRef translate_offset(struct translator *t, struct shape shape, const LLVMValueRef *indices,
                              LLVMValueRef *inside);
LLVMValueRef load_element(struct translator *t, struct var *array, LLVMValueRef offset);
void store_element(struct translator *t, struct var *array, LLVMValueRef offset, LLVMValueRef value);

/* The functions that translated code calls, for the JIT to resolve. The last name is NULL. */
struct host_function {
    const char *name;
    void (*address)(void);
};
extern const struct host_function host_functions[];

#endif
