/* clconv-run's reader opens files and exits on a mistake. Here it reads memory, and jumps back. */
#include "tests/fuzz/command_stubs.h"

#include "cli/run/inputs.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct bytes contents;
static jmp_buf refused;
static void *blocks[8];
static int block_count;

void *allocate(size_t count, size_t size)
{
    return blocks[block_count++] = calloc(count ? count : 1, size);
}

struct bytes read_file(const char *path)
{
    (void)path;
    return (struct bytes){memcpy(allocate(contents.size, 1), contents.data, contents.size), contents.size};
}

/* The message is formatted, so that the sanitizers see what it reads. */
void die(int status, const char *format, ...)
{
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    while (block_count)
        free(blocks[--block_count]);
    longjmp(refused, status);
}

void read_as_clconv_run(const void *bytes, size_t size, const clconvrt_tensor *tensor)
{
    contents = (struct bytes){(void *)bytes, size};
    if (!setjmp(refused)) {
        struct input_file file = read_input_file("fuzzed.npy");
        free(values_in(&file, tensor));
        free_input_file(file);
    }
    block_count = 0;
}
