/* Writes `.npy` files, version 1. */
#include "cli/common.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PREAMBLE_BYTES = 10, HEADER_ALIGNMENT = 64, LONGEST_HEADER = 512 };

static struct bytes npy_header(const clconvrt_tensor *tensor)
{
    char *header = allocate(LONGEST_HEADER, 1);
    size_t size = (size_t)snprintf(header, LONGEST_HEADER,
                                   "\x93NUMPY\1%c%c%c{'descr': '%s', 'fortran_order': False, 'shape': (", 0,
                                   0, 0, npy_type_code(tensor->type));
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

void write_outputs(const char *folder, const clconvrt_tensor *tensors, int count, void **values,
                   const struct output_file *extra)
{
    struct output_file *files = allocate((size_t)count + 1, sizeof *files);
    for (int i = 0; i < count; i++)
        files[i] =
            (struct output_file){string_printf("%s/output_%d.npy", folder, i),
                                 {npy_header(&tensors[i]), {values[i], clconvrt_tensor_bytes(&tensors[i])}}};
    if (extra)
        files[count] = *extra;
    make_directories(folder);
    write_files(files, count + (extra != NULL));
    for (int i = 0; i < count; i++) {
        free((char *)files[i].path);
        free(files[i].parts[0].data);
    }
    free(files);
}
