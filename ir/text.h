/* Growing strings in the arena. */
#ifndef IR_TEXT_H
#define IR_TEXT_H

#include "ir/context.h"

/* Start from `{cx}`. The bytes are always followed by a zero. */
struct text {
    struct context *cx;
    char *bytes;
    size_t size;
    size_t capacity;
};

void text_append(struct text *text, const void *bytes, size_t size);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);
/* One line, indented by `depth` steps. */
void text_line(struct text *text, int depth, const char *format, ...) PRINTF_LIKE(3, 4);
const char *text_string(const struct text *text);

char *format(struct context *cx, const char *format, ...) PRINTF_LIKE(2, 3);

/* A short identifier that resembles `name`, safe to write into any generated code. */
const char *identifier_from(struct context *cx, const char *name);

#endif
