#include "codegen/opencl/values.h"

#include "codegen/opencl/helpers.h"

#include <inttypes.h>
#include <math.h>

bool is_half_register(const struct emitter *em, enum scalar type)
{
    return type == TYPE_F16 && em->kernel->has_half_registers;
}

const char *half_type(struct emitter *em, int lanes)
{
    const char *n = lane_suffix(em, lanes);
    const char *name = format(em->cx, "f16x%d", lanes);
    if (!is_new_helper(em, name))
        return name;
    const char *value_of = use_helper(em, HELPER_FROM_HALF, TYPE_F32, TYPE_I16, lanes);
    const char *bits_of = use_helper(em, HELPER_TO_HALF, TYPE_I16, TYPE_F32, lanes);
    struct text *out = &em->helpers;
    text_line(out, 0, "#ifdef cl_khr_fp16");
    text_line(out, 0, "#pragma OPENCL EXTENSION cl_khr_fp16 : enable");
    text_line(out, 0, "typedef half%s %s;", n, name);
    text_line(out, 0, "#define %s_of_bits(a) as_half%s(a)", name, n);
    text_line(out, 0, "#define %s_bits(a) as_short%s(a)", name, n);
    text_line(out, 0, "#define %s_of_float(a) convert_half%s(a)", name, n);
    text_line(out, 0, "#else");
    text_line(out, 0, "typedef float%s %s;", n, name);
    text_line(out, 0, "#define %s_of_bits(a) %s(a)", name, value_of);
    text_line(out, 0, "#define %s_bits(a) %s(a)", name, bits_of);
    text_line(out, 0, "#define %s_of_float(a) %s(%s(a))", name, value_of, bits_of);
    text_line(out, 0, "#endif\n");
    return name;
}

const char *register_type(struct emitter *em, enum scalar type, int lanes)
{
    if (is_half_register(em, type))
        return half_type(em, lanes);
    return held_type(em, type, lanes);
}

const char *type_of(struct emitter *em, const struct expr *e)
{
    return register_type(em, e->type, e->lanes);
}

static const char *float_literal(struct emitter *em, enum scalar type, double value)
{
    if (!isfinite(value))
        return format(em->cx, "((%s)%s)", register_type(em, type, 1),
                      isnan(value) ? "NAN"
                      : value < 0  ? "-INFINITY"
                                   : "INFINITY");
    return format(em->cx, signbit(value) ? "(%s%s)" : "%s%s", float_text(em->cx, type, value),
                  type == TYPE_F64 ? "" : "f");
}

static const char *integer_literal(struct emitter *em, enum scalar type, int64_t value)
{
    if (scalar_bytes(held_as(type)) < 4)
        return format(em->cx, "((%s)%" PRId64 ")", element_type(em, type), value);
    const char *suffix = type == TYPE_I64 ? "L" : type == TYPE_U32 ? "u" : "";
    if (value < 0 && value == scalar_range(type).lo)
        return format(em->cx, "(%" PRId64 "%s - 1)", value + 1, suffix);
    return format(em->cx, value < 0 ? "(%" PRId64 "%s)" : "%" PRId64 "%s", value, suffix);
}

const char *emit_const(struct emitter *em, const struct expr *e)
{
    const char *type = type_of(em, e);
    int64_t integer = e->type == TYPE_BOOL && e->lanes > 1 ? -e->value.i : e->value.i;
    const char *scalar =
        is_float(e->type) ? float_literal(em, e->type, e->value.f) : integer_literal(em, e->type, integer);
    if (is_half_register(em, e->type))
        scalar = format(em->cx, "((%s)%s)", half_type(em, 1), scalar);
    return e->lanes == 1 ? scalar : format(em->cx, "((%s)(%s))", type, scalar);
}

const char *narrowed(struct emitter *em, const struct expr *e, const char *type, const char *value)
{
    return e->lanes == 1 && scalar_bytes(held_as(e->type)) < 4 ? format(em->cx, "((%s)%s)", type, value)
                                                               : value;
}

const char *half_value(struct emitter *em, const char *bits, int lanes)
{
    if (is_half_register(em, TYPE_F16))
        return format(em->cx, "%s_of_bits(%s)", half_type(em, lanes), bits);
    return format(em->cx, "%s(%s)", use_helper(em, HELPER_FROM_HALF, TYPE_F32, TYPE_I16, lanes), bits);
}
