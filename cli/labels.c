/* The names of classes, from a file with one on each line. */
#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>

struct labels read_labels(const char *path)
{
    struct bytes file = read_file(path);
    if (memchr(file.data, 0, file.size))
        die(EXIT_USAGE, "%s is not UTF-8 text: it may be UTF-16, or not a list of labels", path);
    struct labels labels = {.text = memcpy(allocate(file.size + 1, 1), file.data, file.size)};
    free(file.data);
    char *at = labels.text;
    at += strncmp(at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) != 0 ? 0 : strlen(BYTE_ORDER_MARK);
    size_t line_ends = 0;
    for (const char *end = at; *end; end++)
        line_ends += *end == '\r' || *end == '\n';
    labels.names = allocate(line_ends + 1, sizeof *labels.names);
    for (size_t line = 0; *at; line++) {
        char *label = at + strspn(at, " \t");
        char *end = label + strcspn(label, "\r\n");
        at = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != 0);
        while (end > label && (end[-1] == ' ' || end[-1] == '\t'))
            end--;
        *end = 0;
        labels.count = *label ? line + 1 : labels.count;
        labels.names[line] = label;
    }
    return labels;
}

void free_labels(struct labels labels)
{
    free(labels.names);
    free(labels.text);
}
