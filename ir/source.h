/* `.seg` text to segmented IR, and back. */
#ifndef IR_SOURCE_H
#define IR_SOURCE_H

#include "ir/program.h"
#include "ir/text.h"

/* A value for a `size`, or for a model's named dimension. */
struct define {
    const char *name;
    int64_t value;
};

struct defines {
    LIST_OF(struct define);
};

struct source {
    const char *name; /* for messages */
    const void *bytes;
    size_t size;
    struct defines defines;
    const char *entry; /* NULL for the last `fn` */
};

/* Parses and checks the whole file, and returns its entry. */
struct program *read_program(struct context *cx, const struct source *source);

/* The text parses back to a program that prints the same. */
void print_program(struct text *text, const struct program *program);

/* As "split k 16 vector; unroll r". */
const char *schedule_text(struct context *cx, const struct rewrite *last);

/* One expression, as the language writes it; also for kernel IR. */
const char *expr_text(struct context *cx, struct expr *e);

/* Fails with FAULT_BUG, naming `culprit`, if a scope, type, shape, role or read is not sound. */
void verify_program(struct context *cx, const struct program *program, const char *culprit);
/* What is wrong with one node's types and lanes, or NULL. */
const char *node_fault(const struct expr *e);

#endif
