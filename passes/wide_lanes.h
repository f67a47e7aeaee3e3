#ifndef PASSES_WIDE_LANES_H
#define PASSES_WIDE_LANES_H

#include "ir/expr.h"

/* `i32(wide)` for a vector of i64, computed on the even and the odd lanes apart. An i32 vector already holds
 * each of those as halves of its i64 lanes, so no lane has to cross the register on the way out or back. */
struct expr *narrow_by_parity(struct context *cx, struct expr *wide);

/* Whether `e` shifts an i64 to the right by 32 or more. */
bool shifts_out_low_word(const struct expr *e);
/* Such a shift as an i32. A GPU has no 64-bit shift, and one by a variable takes many of its registers. */
struct expr *shift_high_word(struct context *cx, struct expr *e);

#endif
