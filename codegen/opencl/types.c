/* The names of types in OpenCL C, and their literals. */
#include "codegen/opencl/emitter.h"
#include "codegen/opencl/gpu.h"

#include <inttypes.h>
#include <math.h>

const char *lane_suffix(struct emitter *em, int lanes)
{
    return lanes > 1 ? format(em->cx, "%d", lanes) : "";
}

const char *element_type(struct emitter *em, enum scalar type)
{
    static const char *const names[] = {"uchar", "char", "uchar", "short", "int",
                                        "uint",  "long", "half",  "float", "double"};
    em->uses_f64 = em->uses_f64 || type == TYPE_F64;
    return names[type];
}

const char *stored_type(struct emitter *em, enum scalar type)
{
    return element_type(em, type == TYPE_F16 ? TYPE_I16 : type);
}

enum scalar held_as(enum scalar type)
{
    return type == TYPE_BOOL ? TYPE_I32 : type == TYPE_F16 ? TYPE_F32 : type;
}

bool is_half_register(const struct emitter *em, enum scalar type)
{
    return type == TYPE_F16 && em->kernel->has_half_registers;
}

const char *register_type(struct emitter *em, enum scalar type, int lanes)
{
    if (is_half_register(em, type))
        return half_type(em, lanes);
    return format(em->cx, "%s%s", element_type(em, held_as(type)), lane_suffix(em, lanes));
}

const char *integer_type(struct emitter *em, enum scalar type, int lanes, bool with_sign)
{
    static const char *const by_bytes[] = {[1] = "char", [2] = "short", [4] = "int", [8] = "long"};
    return format(em->cx, "%s%s%s", with_sign ? "" : "u", by_bytes[scalar_bytes(held_as(type))],
                  lane_suffix(em, lanes));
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
