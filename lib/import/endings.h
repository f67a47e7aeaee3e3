/* Statements that follow a source's own, and give outputs in place of its outputs. */
#ifndef LIB_IMPORT_ENDINGS_H
#define LIB_IMPORT_ENDINGS_H

#include "ir/source.h"

/* sequel.c: the first parameters of the `.seg` function take the outputs, in order. */
void add_sequel(struct context *cx, struct program *program, const struct source *sequel);

#endif
