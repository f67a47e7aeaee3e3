/* A plan for a CPU may hold machine code, and OpenCL does not tell which instructions a device has. */
#include "runtime/cpu.h"

#include "runtime/cpu_features.h"

#include <sched.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>

static const struct cpu_feature features[] = {X86_FEATURES};

static void ask_cpu(uint32_t words[CPU_WORDS])
{
    unsigned unused;
    __get_cpuid(1, &unused, &unused, &words[0], &unused);
    __get_cpuid_count(7, 0, &unused, &words[1], &words[2], &unused);
    if (words[0] & X86_HAS_XGETBV)
        __asm__ volatile("xgetbv" : "=a"(words[3]) : "c"(0) : "edx");
}

void name_cpu(char name[CPU_NAME_BYTES])
{
    const unsigned first_leaf = 0x80000002;
    unsigned brand[4][4] = {{0}};
    for (unsigned i = 0; i < 3; i++)
        __cpuid(first_leaf + i, brand[i][0], brand[i][1], brand[i][2], brand[i][3]);
    memcpy(name, brand, CPU_NAME_BYTES);
}

#else

void name_cpu(char name[CPU_NAME_BYTES])
{
    memcpy(name, "CPU", sizeof "CPU");
}

#if defined(__aarch64__)
#include <sys/auxv.h>

static const struct cpu_feature features[] = {ARM_FEATURES};

static void ask_cpu(uint32_t words[CPU_WORDS])
{
    words[0] = (uint32_t)getauxval(AT_HWCAP);
}

#else

static const struct cpu_feature features[] = {{""}};

static void ask_cpu(uint32_t words[CPU_WORDS])
{
    words[0] = 0;
}

#endif
#endif

bool cpu_has_feature(const char *name, size_t length)
{
    for (size_t i = 0; i < sizeof features / sizeof *features; i++) {
        if (strlen(features[i].name) != length || memcmp(features[i].name, name, length) != 0)
            continue;
        uint32_t words[CPU_WORDS] = {0};
        uint32_t missing = 0;
        ask_cpu(words);
        for (int word = 0; word < CPU_WORDS; word++)
            missing |= features[i].bits[word] & ~words[word];
        return !missing;
    }
    return false;
}

int usable_cores(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : CPU_COUNT(&allowed);
}
