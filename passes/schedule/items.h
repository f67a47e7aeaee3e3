/* What is settled last about a launch whose items share nothing. */
#ifndef PASSES_SCHEDULE_ITEMS_H
#define PASSES_SCHEDULE_ITEMS_H

#include "passes/passes.h"

/* lay_out_warps.c */
void lay_out_warps(struct compilation *c, struct stmt *map);
/* share_sums.c */
void share_sums(struct compilation *c, struct stmt *map);

#endif
