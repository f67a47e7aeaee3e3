/* The state shared by the writers of OpenCL statements, expressions and helpers. Private to codegen/. */
#ifndef CODEGEN_OPENCL_EMITTER_H
#define CODEGEN_OPENCL_EMITTER_H

#include "ir/kernel.h"

struct emitter {
    struct context *cx;
    struct text helpers;
    struct table defined_helpers;
    bool uses_f64;
    bool uses_vnni;
    bool uses_long_atomics;

    /* For the current kernel. Arrays and registers are named by number, so equal kernels have equal text. */
    const struct kernel *kernel;
    struct table names;
    struct table arguments; /* the name of the buffer that holds an array */
    int name_count;
    bool forbids_contraction;
    struct walk *walk; /* the running offsets of the loops around the current step, if any */
};

/* A bool is an int: 0 or 1 in a scalar, 0 or -1 in a vector, as OpenCL's comparisons give them. An f16 is
 * a float in registers, unless the kernel has half registers. */
const char *register_type(struct emitter *em, enum scalar type, int lanes);
const char *type_of(struct emitter *em, const struct expr *e);
enum scalar held_as(enum scalar type);
bool is_half_register(const struct emitter *em, enum scalar type);
const char *element_type(struct emitter *em, enum scalar type);
/* As `element_type`, but an f16 is moved as its bits. */
const char *stored_type(struct emitter *em, enum scalar type);
/* The integer type as wide as a register of `type`. */
const char *integer_type(struct emitter *em, enum scalar type, int lanes, bool with_sign);
/* "16", or "" for a scalar. */
const char *lane_suffix(struct emitter *em, int lanes);
const char *emit_const(struct emitter *em, const struct expr *e);
/* Casts `value` back where C has widened it: a narrow scalar becomes an int, and a vector stays as it is. */
const char *narrowed(struct emitter *em, const struct expr *e, const char *type, const char *value);

const char *var_name(struct emitter *em, const struct var *var);
/* Safe to use as an operand of anything. */
const char *emit_expr(struct emitter *em, struct expr *e);

const char *emit_load(struct emitter *em, struct expr *e);
/* Without the semicolon. */
const char *emit_store(struct emitter *em, const struct var *array, struct expr *offset, struct expr *value);
const char *emit_prefetch(struct emitter *em, const struct var *array, struct expr *offset);
/* From a value to the bits of an f16 in memory, and back. */
const char *half_bits(struct emitter *em, struct expr *value);
const char *half_value(struct emitter *em, const char *bits, int lanes);

enum helper {
    HELPER_FLOOR_DIV,
    HELPER_FLOOR_MOD,
    HELPER_LARGER,
    HELPER_SMALLER,
    HELPER_LARGER_NUMBER,
    HELPER_SMALLER_NUMBER,
    HELPER_LARGER_OR_NAN,
    HELPER_SMALLER_OR_NAN,
    HELPER_MULTIPLY_ADD,
    HELPER_QUOTIENT,
    HELPER_ROOT,
    HELPER_TO_HALF,
    HELPER_FROM_HALF,
    HELPER_SATURATE,
};

/* The name of a function from `from` to `to`, which is added to the program if it is new. */
const char *use_helper(struct emitter *em, enum helper helper, enum scalar to, enum scalar from, int lanes);

#endif
