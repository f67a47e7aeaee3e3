#include "codegen/opencl/helpers.h"

#include "codegen/opencl/types.h"
#include "runtime/plan_format.h"

#include <inttypes.h>
#include <string.h>

/* Some drivers for CPUs call a scalar function for each lane. A GPU has an instruction for the hard part. */
#define ON_CPUS(function, text)                                                                    \
    "($T x) {\n#if defined(__x86_64__) || defined(__aarch64__)\n" text "#else\n  return " function \
    "(x);\n#endif\n"

/* Writes `y` as n ln 2 + r. Adding 1.5 * 2^23 rounds n into the low bits of `t`, where `bias` joins it.
 * `q` is a minimax fit of (e^r - 1 - r) / r^2. */
#define REDUCE_EXPONENT(bias)                                                \
    "  $T t = y * 1.44269504f + (12582912.0f + " bias ");\n"                 \
    "  $T n = t - (12582912.0f + " bias ");\n"                               \
    "  $T r = n * 2.12194440e-4f + (n * -0.693359375f + y);\n"               \
    "  $T q = (r * 1.39013032e-3f + 8.36320193e-3f) * r + 4.16668542e-2f;\n" \
    "  q = (q * r + 0.16666577f) * r + 0.5f;\n"

#define TO_HALF "  $T bits;\n  vstore_half$N_rte(a, 0, (private half *)&bits);\n  return bits;\n"
#define FROM_HALF "  return vload_half$N(0, (const private half *)&bits);\n"
#define WITH_HALVES(result) \
    "#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n  return " result ";\n#else\n"

/* $T is the result's type, $U its unsigned twin, $F the argument's type and $N the lane count. */
static const struct {
    const char *name;
    const char *text;
} helpers[] = {
    [HELPER_FLOOR_DIV] = {"floor_div",
                          "($T a, $T b) {\n"
                          "  $T d = b == ($T)0 || (b < ($T)0 && b == ($T)-1) ? ($T)1 : b;\n"
                          "  $T q = a / d;\n"
                          "  q = q * d != a && (a < ($T)0) != (d < ($T)0) ? ($T)(q - ($T)1) : q;\n"
                          "  return d == b ? q : b == ($T)0 ? b : as_$T(($U)(($U)0 - as_$U(a)));\n"},
    [HELPER_FLOOR_MOD] = {"floor_mod",
                          "($T a, $T b) {\n"
                          "  $T d = b == ($T)0 || (b < ($T)0 && b == ($T)-1) ? ($T)1 : b;\n"
                          "  $T r = a % d;\n"
                          "  return r != ($T)0 && (r < ($T)0) != (d < ($T)0) ? ($T)(r + d) : r;\n"},
    /* These give `b` if `a` is NaN, and are one instruction where fmax and fmin are three. */
    [HELPER_LARGER] = {"larger", "($T a, $T b) {\n  return a > b ? a : b;\n"},
    [HELPER_SMALLER] = {"smaller", "($T a, $T b) {\n  return a < b ? a : b;\n"},
    /* PoCL's fmax and fmin test both operands for NaN, where one is enough. */
    [HELPER_LARGER_NUMBER] = {"larger_number", "($T a, $T b) {\n  return b != b ? a : a > b ? a : b;\n"},
    [HELPER_SMALLER_NUMBER] = {"smaller_number", "($T a, $T b) {\n  return b != b ? a : a < b ? a : b;\n"},
    [HELPER_LARGER_OR_NAN] = {"larger_or_nan", "($T a, $T b) {\n  return b != b ? b : b > a ? b : a;\n"},
    [HELPER_SMALLER_OR_NAN] = {"smaller_or_nan", "($T a, $T b) {\n  return b != b ? b : b < a ? b : a;\n"},
    /* A device may be off by 2.5 units in the last place. One step of Newton's method leaves it beside the
     * true value, and the exact remainders then choose between it and its neighbour. */
    [HELPER_QUOTIENT] = {"quotient", "($T a, $T b) {\n"
                                     "  $T rough = a / b;\n"
                                     "#ifdef " PLAN_ROUNDS_CORRECTLY "\n"
                                     "  return rough;\n"
                                     "#else\n"
                                     "  $T q = fma(fma(-rough, b, a), 1.0f / b, rough);\n"
                                     "  $T rest = fma(-q, b, a);\n"
                                     "  $T next = as_$T(as_$M(q) + (((as_$M(rest) ^ as_$M(a)) >> 31) | 1));\n"
                                     "  q = fabs(fma(-next, b, a)) < fabs(rest) ? next : q;\n"
                                     "  return isnormal(q) ? q : rough;\n"
                                     "#endif\n"},
    /* The same, where the products with its neighbours say on which side of their midpoints the root lies. */
    [HELPER_ROOT] = {"root",
                     "($T a) {\n"
                     "  $T rough = sqrt(a);\n"
                     "#ifdef " PLAN_ROUNDS_CORRECTLY "\n"
                     "  return rough;\n"
                     "#else\n"
                     "  $T r = fma(fma(-rough, rough, a), 0.5f / rough, rough);\n"
                     "  $T below = as_$T(as_$M(r) - 1);\n"
                     "  $T above = as_$T(as_$M(r) + 1);\n"
                     "  r = fma(-r, above, a) > 0.0f ? above : fma(-r, below, a) <= 0.0f ? below : r;\n"
                     "  return isnormal(r) ? r : rough;\n"
                     "#endif\n"},
    /* 2^n is two factors, to reach both infinity and the subnormals. What gives 0 avoids them, as they are
       slow. */
    [HELPER_EXP] = {"exp",
                    ON_CPUS(
                        "exp",
                        "  $T y = x < -104.0f ? ($T)0 : x > 89.0f ? ($T)89 : x;\n" REDUCE_EXPONENT(
                            "254.0f") "  $U low = as_$U(t) >> 1;\n"
                                      "  $T e = ((q * r + 1.0f) * r + 1.0f) * as_$T(low << 23);\n"
                                      "  return x < -104.0f ? ($T)0 : e * as_$T((as_$U(t) - low) << 23);\n")},
    /* From e^2x - 1, which keeps its precision near 0. */
    [HELPER_TANH] =
        {"tanh",
         ON_CPUS("tanh",
                 "  $T y = as_$T(as_$U(x + x) & 0x7fffffffu);\n"
                 "  y = y > 20.0f ? ($T)20 : y;\n" REDUCE_EXPONENT(
                     "127.0f") "  $T scale = as_$T(as_$U(t) << 23);\n"
                               "  $T e = scale * (q * r * r + r) + (scale - 1.0f);\n"
                               "  return as_$T(as_$U(e / (e + 2.0f)) | (as_$U(x) & 0x80000000u));\n")},
    /* A minimax fit of erf(x) / x in x^2, up to where erf rounds to 1. Mesa's own is ten times as long, and
       spills. */
    [HELPER_ERF] = {"erf", "($T x) {\n"
                           "  $T s = x * x;\n"
                           "  $T p = (s * 1.98657167e-6f + 2.84540837e-4f) * s + 3.88309045e-3f;\n"
                           "  p = ((p * s + 5.3100983e-2f) * s + 0.193541917f) * s + 1.12837914f;\n"
                           "  $T q = (s * 3.74166354e-5f + 1.18547152e-3f) * s + 1.52067896e-2f;\n"
                           "  q = ((q * s + 0.115348379f) * s + 0.504854618f) * s + 1.0f;\n"
                           "  $T e = as_$T(as_$U(x) & 0x7fffffffu) * p / q;\n"
                           "  e = s > 15.4f ? ($T)1 : e > 1.0f ? ($T)1 : e;\n"
                           "  return as_$T(as_$U(e) | (as_$U(x) & 0x80000000u));\n"},
    /* Beside a huge lane, PoCL 3 is far off in the lanes that are near 0. */
    [HELPER_SIN] = {"sin", ON_CPUS("sin", "  $T s = x * x;\n"
                                          "  return s < 0x1p-10f ? x * (1.0f - s * (1.0f / 6)) : sin(x);\n")},
    [HELPER_COS] = {"cos",
                    ON_CPUS("cos",
                            "  $T s = x * x;\n"
                            "  return s < 0x1p-10f ? 1.0f - s * (0.5f - s * (1.0f / 24)) : cos(x);\n")},
    /* One instruction, where PoCL's own takes ten. */
    [HELPER_ROUND] = {"rounded",
                      "($T x) {\n"
                      "#if (defined(__SSE4_1__) || defined(__aarch64__)) && __clang_major__ >= 14\n"
                      "  return __builtin_elementwise_roundeven(x);\n"
                      "#else\n"
                      "  return rint(x);\n"
                      "#endif\n"},
    /* Halves move as plain bits, because PoCL's vector loads and stores of them assume an aligned address. */
    [HELPER_TO_HALF] = {"half_bits", "($F a) {\n" TO_HALF},
    [HELPER_FROM_HALF] = {"half_value", "($F bits) {\n" FROM_HALF},
    /* Mesa takes a half that goes through private memory apart into bits. */
    [HELPER_NATIVE_TO_HALF] = {"native_half_bits",
                               "($F a) {\n" WITH_HALVES("as_$T(convert_half$N_rte(a))") TO_HALF "#endif\n"},
    [HELPER_NATIVE_FROM_HALF] = {"native_half_value",
                                 "($F bits) {\n" WITH_HALVES("convert_$T(as_half$N(bits))") FROM_HALF
                                 "#endif\n"},
    /* Drivers' saturating conversions disagree about NaN and about the first value past the range. */
    [HELPER_SATURATE] = {"saturate", "($F a) {\n"
                                     "  $F low = a == a ? (a > ($F)$L ? a : ($F)$L) : ($F)0;\n"
                                     "  $T result = convert_$T(low < ($F)$P ? low : ($F)0);\n"
                                     "  return convert_$M(low < ($F)$P) ? result : ($T)$H;\n"},
};

static const char *placeholder(struct emitter *em, char key, enum scalar to, enum scalar from, int lanes)
{
    struct interval range = scalar_range(to);
    switch (key) {
    case 'T': return held_type(em, to, lanes);
    case 'F': return held_type(em, from, lanes);
    case 'U': return integer_type(em, to, lanes, false);
    case 'M': return integer_type(em, to, lanes, true);
    case 'L': return format(em->cx, "%af", (double)range.lo);
    case 'P': return format(em->cx, "%af", (double)range.hi + 1);
    case 'H': return format(em->cx, "%" PRId64 "L", range.hi);
    default: return lane_suffix(em, lanes);
    }
}

const char *use_helper(struct emitter *em, enum helper helper, enum scalar to, enum scalar from, int lanes)
{
    if (is_for_gpu(em) && (helper == HELPER_FROM_HALF || (helper == HELPER_TO_HALF && from == TYPE_F32)))
        helper = helper == HELPER_TO_HALF ? HELPER_NATIVE_TO_HALF : HELPER_NATIVE_FROM_HALF;
    const char *name = format(em->cx, "%s_%s%s%s", helpers[helper].name, to == from ? "" : scalar_name(to),
                              to == from ? "" : "_", held_type(em, from, lanes));
    if (!is_new_helper(em, name))
        return name;
    text_printf(&em->helpers, "static inline %s %s", held_type(em, to, lanes), name);
    for (const char *at = helpers[helper].text; *at;) {
        size_t plain = strcspn(at, "$");
        text_append(&em->helpers, at, plain);
        at += plain;
        if (*at) {
            text_printf(&em->helpers, "%s", placeholder(em, at[1], to, from, lanes));
            at += 2;
        }
    }
    text_printf(&em->helpers, "}\n\n");
    return name;
}
