#ifndef CLI_RUN_INPUTS_H
#define CLI_RUN_INPUTS_H

#include "cli/common.h"

/* The elements in a `.npy` file, which must hold just such a tensor. The caller frees them. */
void *read_input_file(const char *path, const clconvrt_tensor *tensor);
/* Small numbers to time a plan on. The caller frees them. */
void *made_up_values(const clconvrt_tensor *tensor);

#endif
