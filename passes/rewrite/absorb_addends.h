/* Starts a sum from what would be added to it afterwards, such as a bias, which saves an operation for
 * each result. Addends that follow one another are joined, so that packing can make one constant of them. */
#ifndef PASSES_REWRITE_ABSORB_ADDENDS_H
#define PASSES_REWRITE_ABSORB_ADDENDS_H

#include "ir/program.h"

void absorb_addends(struct context *cx, struct stmt *map);

#endif
