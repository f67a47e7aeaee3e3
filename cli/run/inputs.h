#ifndef CLI_RUN_INPUTS_H
#define CLI_RUN_INPUTS_H

#include "cli/common.h"

struct input_file {
    const char *path; /* NULL for no file */
    struct bytes contents;
    char *header;
    size_t elements_at;
    clconvrt_tensor shape; /* only its rank and dimensions */
};

struct input_file read_input_file(const char *path);
void free_input_file(struct input_file file);
/* The elements in a `.npy` file, which must hold just such a tensor. The caller frees them. */
void *values_in(const struct input_file *file, const clconvrt_tensor *tensor);
/* Small numbers to time a plan on. The caller frees them. */
void *made_up_values(const clconvrt_tensor *tensor);

#endif
