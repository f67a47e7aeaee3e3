/* Dot products of packed integers. Each instruction stands behind an `#if`, with plain multiplies last. */
#include "codegen/opencl/dot.h"

#include "codegen/opencl/types.h"

static const struct {
    const char *name;
    int parts;
    const char *x86; /* it adds to the sum itself if it is one of VNNI's */
} kinds[] = {
    [DOT_I8] = {"i8", 4, NULL},
    [DOT_I16] = {"i16", 2, "vpmaddwd"},
    [DOT_I16_VNNI] = {"i16_vnni", 2, "vpdpwssd"},
    [DOT_U8_I8_VNNI] = {"u8_i8_vnni", 4, "vpdpbusd"},
};

/* Assembly, because a driver may know the CPU as an older one than it is, and refuse the intrinsic. */
static void write_x86(struct emitter *em, enum dot_kind kind, int lanes, const char *type)
{
    struct text *out = &em->helpers;
    if (kind == DOT_I16) {
        text_line(out, 0, "#elif defined(%s)", lanes == 16 ? "__AVX512BW__" : "__AVX2__");
        text_line(out, 1, "%s products;", type);
        /* As one statement, or the compiler gathers the products first and spills the sums. */
        text_line(out, 1,
                  "__asm__(\"%s %%3, %%2, %%1; vpaddd %%1, %%0, %%0\" : \"+v\"(sum), \"=&v\"(products) : "
                  "\"v\"(a), \"v\"(b));",
                  kinds[kind].x86);
        text_line(out, 1, "return sum;");
        return;
    }
    em->uses_vnni = true;
    text_line(out, 0, "#elif defined(__AVX512VL__)");
    text_line(out, 1, "__asm__(\"%s %%2, %%1, %%0\" : \"+v\"(sum) : \"v\"(a), \"v\"(b));", kinds[kind].x86);
    text_line(out, 1, "return sum;");
}

static void write_for_each_lane(struct emitter *em, const char *condition, const char *opening,
                                const char *closing, int lanes)
{
    text_line(&em->helpers, 0, "#elif %s", condition);
    for (int lane = 0; lane < lanes; lane++) {
        const char *at = lanes > 1 ? format(em->cx, ".s%x", lane) : "";
        const char *sum = *closing ? format(em->cx, "%ssum%s", closing, at) : "";
        text_line(&em->helpers, 1, "sum%s %s(as_char4(a%s), as_char4(b%s)%s);", at, opening, at, at, sum);
    }
    text_line(&em->helpers, 1, "return sum;");
}

static void write_signed_bytes(struct emitter *em, int lanes)
{
    if (lanes == 4) {
        text_line(&em->helpers, 0, "#elif defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD)");
        text_line(&em->helpers, 1,
                  "__asm__(\"sdot %%0.4s, %%1.16b, %%2.16b\" : \"+w\"(sum) : \"w\"(a), \"w\"(b));");
        text_line(&em->helpers, 1, "return sum;");
    }
    write_for_each_lane(em, "defined(__opencl_c_integer_dot_product_input_4x8bit)", "+= dot", "", lanes);
    write_for_each_lane(em, "defined(cl_arm_integer_dot_product_accumulate_int8)", "= arm_dot_acc", ", ",
                        lanes);
    write_for_each_lane(em, "defined(cl_arm_integer_dot_product_int8)", "+= arm_dot", "", lanes);
}

static void write_portable(struct emitter *em, enum dot_kind kind, int lanes, const char *type)
{
    const char *unsigned_type = integer_type(em, TYPE_I32, lanes, false);
    int bits = 32 / kinds[kind].parts;
    text_line(&em->helpers, 0, "#else");
    text_line(&em->helpers, 1, "%s total = as_%s(sum);", unsigned_type, unsigned_type);
    for (int spare = 0; spare < 32; spare += bits)
        text_line(&em->helpers, 1,
                  "total += as_%s(as_%s(as_%s(as_%s(a) << %d) >> %d) * (as_%s(as_%s(b) << %d) >> %d));",
                  unsigned_type, type, kind == DOT_U8_I8_VNNI ? unsigned_type : type, unsigned_type, spare,
                  32 - bits, type, unsigned_type, spare, 32 - bits);
    text_line(&em->helpers, 1, "return as_%s(total);", type);
    text_line(&em->helpers, 0, "#endif");
}

static void enable_extension(struct emitter *em, const char *name)
{
    text_printf(&em->helpers, "#ifdef %s\n#pragma OPENCL EXTENSION %s : enable\n#endif\n", name, name);
}

const char *use_dot_helper(struct emitter *em, enum dot_kind kind, int lanes)
{
    const char *type = held_type(em, TYPE_I32, lanes);
    const char *name = format(em->cx, "dot_%s_%s", kinds[kind].name, type);
    if (!is_new_helper(em, name))
        return name;
    if (kind == DOT_I8) {
        enable_extension(em, "cl_arm_integer_dot_product_accumulate_int8");
        enable_extension(em, "cl_arm_integer_dot_product_int8");
    }
    text_line(&em->helpers, 0, "static inline %s %s(%s sum, %s a, %s b) {", type, name, type, type, type);
    text_line(&em->helpers, 0, "#if 0");
    if (kind == DOT_I8)
        write_signed_bytes(em, lanes);
    else if (lanes >= 4)
        write_x86(em, kind, lanes, type);
    write_portable(em, kind, lanes, type);
    text_line(&em->helpers, 0, "}\n");
    return name;
}
