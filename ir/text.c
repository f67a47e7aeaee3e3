#include "ir/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { INDENT_WIDTH = 2, IDENTIFIER_LIMIT = 32 };

static char *extend(struct text *text, size_t size)
{
    if (text->size + size >= text->capacity) {
        text->capacity = 2 * text->size + size + 1;
        char *larger = arena_alloc(text->cx, text->capacity, 1);
        text->bytes = text->size ? memcpy(larger, text->bytes, text->size) : larger;
    }
    text->size += size;
    return text->bytes + text->size - size;
}

void text_append(struct text *text, const void *bytes, size_t size)
{
    if (size)
        memcpy(extend(text, size), bytes, size);
}

PRINTF_LIKE(2, 0) static void append_formatted(struct text *text, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again);
    va_end(again);
    vsnprintf(extend(text, size), size + 1, format, arguments);
}

void text_printf(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append_formatted(text, format, arguments);
    va_end(arguments);
}

void text_line(struct text *text, int depth, const char *format, ...)
{
    text_printf(text, "%*s", depth * INDENT_WIDTH, "");
    va_list arguments;
    va_start(arguments, format);
    append_formatted(text, format, arguments);
    va_end(arguments);
    text_append(text, "\n", 1);
}

const char *text_string(const struct text *text)
{
    return text->bytes ? text->bytes : "";
}

char *format(struct context *cx, const char *format, ...)
{
    struct text text = {cx};
    va_list arguments;
    va_start(arguments, format);
    append_formatted(&text, format, arguments);
    va_end(arguments);
    return text.bytes;
}

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

const char *identifier_from(struct context *cx, const char *name)
{
    char *safe = format(cx, "%s%s", is_letter(name[0]) ? "" : "t", name);
    if (strlen(safe) > IDENTIFIER_LIMIT)
        safe[IDENTIFIER_LIMIT] = '\0';
    for (char *c = safe; *c; c++)
        if (!is_letter(*c) && !(*c >= '0' && *c <= '9'))
            *c = '_';
    return safe;
}
