/* `clconv-run` must build with nothing but libc, so it cannot use Jansson. */
#include "cli/common.h"

#include <stdio.h>

int character_bytes(const unsigned char *at)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*at < 0x80)
        return 1;
    int bytes = *at >= 0xF8 ? 0 : *at >= 0xF0 ? 4 : *at >= 0xE0 ? 3 : *at >= 0xC0 ? 2 : 0;
    uint32_t code = *at & 0x7FU >> bytes;
    for (int i = 1; i < bytes; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3FU);
    }
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < least[bytes] || code > 0x10FFFF || is_surrogate ? 0 : bytes;
}

void print_json_string(const char *text)
{
    putchar('"');
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        int bytes = character_bytes(at);
        if (!bytes || *at < ' ' || *at == '"' || *at == '\\')
            printf("\\u%04x", *at);
        else
            fwrite(at, 1, (size_t)bytes, stdout);
        at += bytes ? bytes : 1;
    }
    putchar('"');
}

void close_report_json(const struct settings *settings, const char *size_name)
{
    bool is_last = settings->turn.position + 1 >= settings->turn.count;
    if (*size_name) {
        fputs(",\n  \"size\": ", stdout);
        print_json_string(size_name);
    }
    if (settings->turn.position)
        puts(is_last ? "\n}]\n}" : "\n},");
    else
        puts(is_last ? "\n}" : ",\n  \"other_sizes\": [");
}
