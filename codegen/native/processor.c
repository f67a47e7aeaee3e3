#include "codegen/native/processor.h"

#include "ir/context.h"

#include <string.h>

/* Code uses a level of the architecture and no single CPU's extras, so that it runs on all of that level.
 * Android keeps the register x18 for itself. */
static const struct processor processors[] = {
    {"cpu-avx512-vnni", ARCHITECTURE_X86_64, "x86-64-v4", "icelake-server", "+avx512vnni", "x86_avx512vnni",
     64, true, true},
    {"cpu-avx512", ARCHITECTURE_X86_64, "x86-64-v4", "skylake-avx512", "", "x86_64_v4", 64, false, true},
    {"cpu-avx2", ARCHITECTURE_X86_64, "x86-64-v3", "skylake", "", "x86_64_v3", 32, false, true},
    {"cpu-sse", ARCHITECTURE_X86_64, "x86-64-v2", "x86-64-v2", "", "x86_64_v2", 16, false, false},
    {"cpu-neon", ARCHITECTURE_AARCH64, "generic", "generic", "+neon,+reserve-x18", "arm_neon", 16, false,
     true},
    {"cortex-a53", ARCHITECTURE_AARCH64, "generic", "cortex-a53", "+neon,+reserve-x18", "arm_neon", 16, false,
     true},
    {"cortex-a55", ARCHITECTURE_AARCH64, "generic", "cortex-a55", "+neon,+dotprod,+reserve-x18",
     "arm_dotprod", 16, true, true},
    {"cortex-a76", ARCHITECTURE_AARCH64, "generic", "cortex-a76", "+neon,+dotprod,+reserve-x18",
     "arm_dotprod", 16, true, true},
    {"cortex-m4", ARCHITECTURE_THUMB, "cortex-m4", "cortex-m4", "", NULL, 4, true, true},
    /* Not every M7 computes in f64. */
    {"cortex-m7", ARCHITECTURE_THUMB, "cortex-m7", "cortex-m7", "-fp64", NULL, 4, true, true},
};

const struct processor *find_processor(const char *target)
{
    for (int i = 0; i < COUNT_OF(processors); i++)
        if (!strcmp(processors[i].target, target))
            return &processors[i];
    return NULL;
}
