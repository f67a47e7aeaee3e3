/* The words for why the passes chose what they did. */
#ifndef LIB_EMIT_REASONS_H
#define LIB_EMIT_REASONS_H

#include "ir/notes.h"

/* Empty for NULL. */
const char *reasons_text(struct context *cx, const struct reason *last, const char *target);

#endif
