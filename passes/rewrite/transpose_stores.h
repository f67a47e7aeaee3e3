/* Where a tile's lanes lie far apart in its result and its copies side by side, as in a channels-first
 * output, it is transposed in registers and stored in short rows. */
#ifndef PASSES_REWRITE_TRANSPOSE_STORES_H
#define PASSES_REWRITE_TRANSPOSE_STORES_H

#include "ir/kernel.h"

/* Words in a row. Shuffles within 128 bits are cheap on every CPU. */
enum { TRANSPOSED_WORDS = 4 };

/* For steps whose vectors are stored lane by lane. It does not go into loops or branches. */
struct steps transpose_stores(struct context *cx, struct steps steps);

#endif
