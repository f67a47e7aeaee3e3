/* The CPUs for which there is native code. */
#ifndef CODEGEN_NATIVE_PROCESSOR_H
#define CODEGEN_NATIVE_PROCESSOR_H

#include <stdbool.h>

enum architecture { ARCHITECTURE_X86_64, ARCHITECTURE_AARCH64, ARCHITECTURE_THUMB };

struct processor {
    const char *target; /* the name of its profile */
    enum architecture architecture;
    const char *cpu; /* these three as LLVM names them */
    const char *tuned_for;
    const char *features;
    const char *needs; /* as runtime/cpu_features.h names it; NULL where there is no system to run a plan */
    int vector_bytes;
    bool has_byte_dot;    /* VNNI, `sdot`, or the DSP extension */
    bool converts_halves; /* to floats and back */
};

/* An object rounds the address of its arena up to this: a cache line, unless there may be no cache. */
static inline int arena_alignment(const struct processor *processor)
{
    return processor->architecture == ARCHITECTURE_THUMB ? 8 : 64;
}

/* NULL if the target is not one. */
const struct processor *find_processor(const char *target);

#endif
