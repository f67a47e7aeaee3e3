/* The values of formulas. Arithmetic on them writes no statement until a tensor is asked for. */
#ifndef LIB_IMPORT_ONNX_DEFINED_TERMS_H
#define LIB_IMPORT_ONNX_DEFINED_TERMS_H

#include "lib/import/onnx/onnx.h"

/* With no `value` it is `none`, and with no `tensors` a number. */
struct term {
    struct expr *value;   /* one element */
    struct vars tensors;  /* which are broadcast together */
    struct vars elements; /* what stands for each in `value` */
};

struct terms {
    LIST_OF(struct term);
};

static inline bool is_number(struct term term)
{
    return term.value && !term.tensors.count;
}

struct term tensor_term(struct context *cx, struct var *tensor);
struct term integer_term(struct context *cx, int64_t value);
struct term list_term(const struct layer *layer, struct shape values);
/* NULL for `none`. */
struct var *term_tensor(const struct layer *layer, struct term term);

struct term converted_term(struct context *cx, enum scalar type, struct term term);
/* `op` takes one, two or three operands. A select on `none` gives its first choice. */
struct term apply_to_terms(const struct layer *layer, enum opcode op, const struct term *operands);

#endif
