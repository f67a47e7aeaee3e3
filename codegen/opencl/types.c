#include "codegen/opencl/types.h"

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

const char *integer_type(struct emitter *em, enum scalar type, int lanes, bool with_sign)
{
    static const char *const by_bytes[] = {[1] = "char", [2] = "short", [4] = "int", [8] = "long"};
    return format(em->cx, "%s%s%s", with_sign ? "" : "u", by_bytes[scalar_bytes(held_as(type))],
                  lane_suffix(em, lanes));
}

const char *held_type(struct emitter *em, enum scalar type, int lanes)
{
    return format(em->cx, "%s%s", element_type(em, held_as(type)), lane_suffix(em, lanes));
}

const char *space_of(const struct var *array)
{
    static const char *const spaces[] = {"global", "local", "private"};
    return spaces[array->memory];
}
