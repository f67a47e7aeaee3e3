#ifndef CODEGEN_NATIVE_LLVM_EXPR_H
#define CODEGEN_NATIVE_LLVM_EXPR_H

#include "codegen/native/llvm/builder.h"

struct translator {
    struct builder *b;
    const struct kernel *kernel;
    struct table values;   /* of variables that never change, and the start of each array */
    struct table indices;  /* of those that are i32, as wide as a pointer */
    struct table slots;    /* of registers that do change */
    struct table assigned; /* those registers */
    bool has_streamed;
};

LLVMValueRef translate(struct translator *t, struct expr *e);
/* An i32, computed as wide as a pointer, so that LLVM can step addresses along a loop. */
LLVMValueRef translate_index(struct translator *t, struct expr *e);

/* Of a value in memory, where a bool is a byte and a half is its bits. */
LLVMTypeRef stored_type(const struct builder *b, enum scalar type, int lanes);
LLVMValueRef translate_address(struct translator *t, const struct var *array, struct expr *offset);

#endif
