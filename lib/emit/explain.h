/* What the passes made of a program, and why. */
#ifndef LIB_EMIT_EXPLAIN_H
#define LIB_EMIT_EXPLAIN_H

#include "lib/driver/compiler.h"

void explain(struct text *text, clconv_compiler *compiler, bool as_json);

#endif
