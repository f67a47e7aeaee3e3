#ifndef TESTS_FUZZ_COMMAND_STUBS_H
#define TESTS_FUZZ_COMMAND_STUBS_H

#include <clconvrt.h>
#include <stdbool.h>

/* Gives the bytes to clconv-run's reader of .npy files, and returns even if that refuses them. */
void read_as_clconv_run(const void *bytes, size_t size, const clconvrt_tensor *tensor);

#endif
