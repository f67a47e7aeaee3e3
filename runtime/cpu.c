/* A plan for a CPU may hold inline assembly, and OpenCL does not tell which instructions a device has. */
#include "runtime/cpu.h"

#include <string.h>

#if defined(__x86_64__) || defined(__i386__)
#define X86(feature) FEATURE("x86_" feature, __builtin_cpu_supports(feature))
#define FEATURES X86("sse2") X86("avx2") X86("avx512vnni")
#elif defined(__aarch64__)
#include <sys/auxv.h>
#define FEATURES FEATURE("arm_neon", true) FEATURE("arm_dotprod", getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
#else
#define FEATURES FEATURE("", false)
#endif

bool cpu_has_feature(const char *name, size_t length)
{
#define FEATURE(text, present) {text, (present) != 0},
    const struct {
        char name[15];
        bool present;
    } features[] = {FEATURES};
    for (size_t i = 0; i < sizeof features / sizeof *features; i++)
        if (strlen(features[i].name) == length && !memcmp(features[i].name, name, length))
            return features[i].present;
    return false;
}
