/* The header of a `.npy` file, version 1. */
#include "cli/cli.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { PREAMBLE_BYTES = 10, HEADER_ALIGNMENT = 64, LONGEST_HEADER = 512 };

struct bytes npy_header(const clconvrt_tensor *tensor)
{
    static const char *const codes[] = {"|b1", "|i1", "|u1", "<i2", "<i4", "<u4", "<i8", "<f2", "<f4", "<f8"};
    char *header = allocate(LONGEST_HEADER, 1);
    size_t size = (size_t)snprintf(header, LONGEST_HEADER,
                                   "\x93NUMPY\1%c%c%c{'descr': '%s', 'fortran_order': False, 'shape': (", 0,
                                   0, 0, codes[tensor->type]);
    for (int d = 0; d < tensor->rank; d++)
        size += (size_t)snprintf(header + size, LONGEST_HEADER - size, "%" PRId64 ", ", tensor->dims[d]);
    size += (size_t)snprintf(header + size, LONGEST_HEADER - size, ")}");
    while ((size + 1) % HEADER_ALIGNMENT)
        header[size++] = ' ';
    header[size++] = '\n';
    uint16_t length = (uint16_t)(size - PREAMBLE_BYTES);
    memcpy(header + PREAMBLE_BYTES - sizeof length, &length, sizeof length);
    return (struct bytes){header, size};
}
