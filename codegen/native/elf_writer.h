#ifndef CODEGEN_NATIVE_ELF_WRITER_H
#define CODEGEN_NATIVE_ELF_WRITER_H

#include "codegen/native/object.h"

/* A relocatable file, for the system's linker. */
struct text write_elf(const struct object *object);

#endif
