#ifndef RUNTIME_CPU_H
#define RUNTIME_CPU_H

#include <stdbool.h>
#include <stddef.h>

/* Whether this machine has an instruction set, such as x86_avx2. `name` need not end after `length`. */
bool cpu_has_feature(const char *name, size_t length);

#endif
