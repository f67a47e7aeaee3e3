#ifndef PASSES_ALIGN_AXES_H
#define PASSES_ALIGN_AXES_H

#include "ir/program.h"

/* Splits the axes of a map, and of the reduces in it, wherever that takes a division out of an index. */
void split_at_divisions(struct context *cx, struct stmt *map);

#endif
