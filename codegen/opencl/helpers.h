/* Small functions for the operations that the language defines and C leaves open. */
#ifndef CODEGEN_OPENCL_HELPERS_H
#define CODEGEN_OPENCL_HELPERS_H

#include "codegen/opencl/emitter.h"

enum helper {
    HELPER_FLOOR_DIV,
    HELPER_FLOOR_MOD,
    HELPER_LARGER,
    HELPER_SMALLER,
    HELPER_LARGER_NUMBER,
    HELPER_SMALLER_NUMBER,
    HELPER_LARGER_OR_NAN,
    HELPER_SMALLER_OR_NAN,
    HELPER_QUOTIENT,
    HELPER_ROOT,
    HELPER_EXP,
    HELPER_TANH,
    HELPER_ERF,
    HELPER_SIN,
    HELPER_COS,
    HELPER_ROUND,
    HELPER_TO_HALF,
    HELPER_FROM_HALF,
    HELPER_NATIVE_TO_HALF,
    HELPER_NATIVE_FROM_HALF,
    HELPER_SATURATE,
};

/* The name of a function from `from` to `to`, which is added to the program if it is new. */
const char *use_helper(struct emitter *em, enum helper helper, enum scalar to, enum scalar from, int lanes);

#endif
