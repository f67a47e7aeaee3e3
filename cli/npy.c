/* Writes `.npy` files, version 1. */
#include "cli/common.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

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

/* A model's name may be any bytes. This one is a single, visible file's on any file system. */
static char *safe_name(const char *name)
{
    enum { LONGEST_NAME = 200 };
    char *safe = string_printf("%.*s", LONGEST_NAME, *name ? name : "_");
    for (unsigned char *at = (unsigned char *)safe; *at;) {
        int bytes = character_bytes(at);
        if (bytes < 2 && !isalnum(*at) && (!strchr(".-", *at) || at == (unsigned char *)safe))
            *at = '_';
        at += bytes ? bytes : 1;
    }
    return safe;
}

/* A memory card's file system does not tell capitals from small letters. */
static bool is_taken(char *const *names, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (names[i] && !strcasecmp(names[i], name))
            return true;
    return false;
}

static char *free_name(char *const *names, int count, const char *wanted, int position)
{
    char *safe = safe_name(wanted);
    if (!is_taken(names, count, safe))
        return safe;
    char *name = NULL;
    for (int number = position; !name || is_taken(names, count, name); number++) {
        free(name);
        name = string_printf("%s_%d", safe, number);
    }
    print_warning("output %d is written as %s.npy, since another has %s.npy", position, name, safe);
    free(safe);
    return name;
}

/* Outputs whose names need no change come first, so that they keep them. */
static void name_after_tensors(char **names, const clconvrt_tensor *tensors, int count)
{
    for (int i = 0; i < count; i++) {
        char *safe = safe_name(tensors[i].name);
        if (!strcmp(safe, tensors[i].name) && !is_taken(names, count, safe))
            names[i] = safe;
        else
            free(safe);
    }
    for (int i = 0; i < count; i++)
        if (!names[i])
            names[i] = free_name(names, count, tensors[i].name, i);
}

void write_outputs(const struct settings *settings, const clconvrt_tensor *tensors, int count, void **values,
                   const struct output_file *extra)
{
    const char *folder = settings->output_dir;
    char **names = allocate((size_t)count, sizeof *names);
    if (settings->names_outputs)
        name_after_tensors(names, tensors, count);
    struct output_file *files = allocate((size_t)count + 1, sizeof *files);
    for (int i = 0; i < count; i++)
        files[i] =
            (struct output_file){names[i] ? string_printf("%s/%s.npy", folder, names[i])
                                          : string_printf("%s/output_%d.npy", folder, i),
                                 {npy_header(&tensors[i]), {values[i], clconvrt_tensor_bytes(&tensors[i])}}};
    free_values((void **)names, count);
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
