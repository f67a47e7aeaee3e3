#ifndef PASSES_KERNEL_WIDE_LANES_H
#define PASSES_KERNEL_WIDE_LANES_H

#include "ir/expr.h"

/* `i32(wide)` for a vector of i64, computed on the even and the odd lanes apart. An i32 vector already holds
 * each of those as halves of its i64 lanes, so no lane has to cross the register on the way out or back. */
struct expr *narrow_by_parity(struct context *cx, struct expr *wide);

#endif
