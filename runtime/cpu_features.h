/* The instruction sets that a plan or an object may need, and how a CPU tells that it has them. */
#ifndef RUNTIME_CPU_FEATURES_H
#define RUNTIME_CPU_FEATURES_H

#include <stdint.h>

/* On x86: ECX of CPUID's leaf 1, EBX and ECX of its leaf 7, and the registers that the system saves, from
 * XGETBV. On Arm: the kernel's AT_HWCAP alone. */
enum { CPU_WORDS = 4 };

struct cpu_feature {
    char name[16];
    uint32_t bits[CPU_WORDS]; /* all of which must be set */
};

#define X86_HAS_XGETBV 0x08000000U
#define X86_V2 0x00982201U            /* SSE3, SSSE3, CMPXCHG16B, SSE4.1, SSE4.2, POPCNT */
#define X86_V3 (X86_V2 | 0x30401000U) /* FMA, MOVBE, AVX, F16C */
#define X86_V3_LEAF_7 0x00000128U     /* BMI, AVX2, BMI2 */
#define X86_V4_LEAF_7 0xD0030128U     /* and AVX-512's F, DQ, CD, BW and VL */

/* clang-format off */
#define X86_FEATURES                                          \
    {"x86_sse2"},                                             \
    {"x86_avx2", {0, 0x20, 0, 0x06}},                         \
    {"x86_avx512vnni", {X86_V3, X86_V4_LEAF_7, 0x800, 0xE6}}, \
    {"x86_64_v2", {X86_V2}},                                  \
    {"x86_64_v3", {X86_V3, X86_V3_LEAF_7, 0, 0x06}},          \
    {"x86_64_v4", {X86_V3, X86_V4_LEAF_7, 0, 0xE6}}

#define ARM_FEATURES {"arm_neon"}, {"arm_dotprod", {1U << 20}}
/* clang-format on */

#endif
