#ifndef RUNTIME_CPU_H
#define RUNTIME_CPU_H

#include <stdbool.h>
#include <stddef.h>

/* Whether this machine has an instruction set, such as x86_avx2. `name` need not end after `length`. */
bool cpu_has_feature(const char *name, size_t length);
#define CPU_HAS(name) cpu_has_feature(name, sizeof(name) - 1)

enum { CPU_NAME_BYTES = 49 };
void name_cpu(char name[CPU_NAME_BYTES]);

/* Those that the calling thread may run on. */
int usable_cores(void);

#endif
