/* Loads, stores and prefetches in OpenCL C. */
#include "codegen/opencl/emitter.h"
#include "codegen/opencl/gpu.h"

#include "ir/linear.h"

#include <inttypes.h>

static const char *space_of(const struct var *array)
{
    static const char *const spaces[] = {"global", "local", "private"};
    return spaces[array->memory];
}

/* The constant stands apart, so that neighbouring accesses share one address register. */
static const char *address_of(struct emitter *em, const struct var *array, struct expr *offset)
{
    int64_t constant;
    struct expr *base = split_constant(em->cx, offset, &constant);
    struct text text = {em->cx};
    if (array->type == TYPE_F16)
        text_printf(&text, "(%s short *)", space_of(array));
    text_printf(&text, "%s", var_name(em, array));
    /* A pointer must not pass the end of a local or private array on its way. */
    if (constant < 0 && array->memory != MEMORY_GLOBAL)
        return format(em->cx, "%s + (%s - %" PRId64 ")", text.bytes, emit_expr(em, base), -constant);
    if (!is_value(base, 0))
        text_printf(&text, " + %s", emit_expr(em, base));
    if (constant)
        text_printf(&text, " %c %" PRId64, constant < 0 ? '-' : '+', constant < 0 ? -constant : constant);
    return text.bytes;
}

/* On a CPU, `vloadN` and `vstoreN` go element by element, which is slow to build and for bytes to run. So
 * there a vector is accessed through a pointer type that promises no alignment. Returns the macro's name. */
static const char *vector_access(struct emitter *em, const char *verb, const struct var *array,
                                 enum scalar type, int lanes)
{
    const char *vector = format(em->cx, "%s%d", stored_type(em, type), lanes);
    const char *name = format(em->cx, "%s_%s", space_of(array), vector);
    struct text *out = &em->helpers;
    if (table_visit(&em->defined_helpers, name)) {
        text_line(out, 0, "#if defined(__x86_64__) || defined(__aarch64__)");
        text_line(out, 0, "typedef %s __attribute__((aligned(1))) unaligned_%s;", vector, name);
        text_line(out, 0, "#define vload_%s(at) (*(const %s unaligned_%s *)(at))", name, space_of(array),
                  name);
        text_line(out, 0, "#define vstore_%s(value, at) (*(%s unaligned_%s *)(at) = (value))", name,
                  space_of(array), name);
        text_line(out, 0, "#else");
        text_line(out, 0, "#define vload_%s(at) vload%d(0, at)", name, lanes);
        text_line(out, 0, "#define vstore_%s(value, at) vstore%d(value, 0, at)", name, lanes);
        text_line(out, 0, "#endif\n");
    }
    return format(em->cx, "%s_%s", verb, name);
}

static const char *load_elements(struct emitter *em, const struct var *array, enum scalar type, int lanes,
                                 const char *address)
{
    return format(em->cx, "%s(%s%s)", lanes > 1 ? vector_access(em, "vload", array, type, lanes) : "(*",
                  address, lanes > 1 ? "" : ")");
}

/* Words need not be aligned. More than 16 bytes of them come only from packed arrays, which are. */
static const char *load_words(struct emitter *em, const struct expr *e, const char *address)
{
    int elements = e->lanes * scalar_bytes(e->type) / scalar_bytes(e->var->type);
    if (elements <= MAX_LANES)
        return format(em->cx, "as_%s(%s)", type_of(em, e),
                      load_elements(em, e->var, e->var->type, elements, address));
    return load_elements(em, e->var, e->type, e->lanes,
                         format(em->cx, "(const %s int *)(%s)", space_of(e->var), address));
}

const char *half_bits(struct emitter *em, struct expr *value)
{
    const char *name = is_half_register(em, value->type)
                           ? format(em->cx, "%s_bits", half_type(em, value->lanes))
                           : use_helper(em, HELPER_TO_HALF, TYPE_I16, held_as(value->type), value->lanes);
    return format(em->cx, "%s(%s)", name, emit_expr(em, value));
}

const char *half_value(struct emitter *em, const char *bits, int lanes)
{
    if (is_half_register(em, TYPE_F16))
        return format(em->cx, "%s_of_bits(%s)", half_type(em, lanes), bits);
    return format(em->cx, "%s(%s)", use_helper(em, HELPER_FROM_HALF, TYPE_F32, TYPE_I16, lanes), bits);
}

static const char *loaded_value(struct emitter *em, const struct expr *load, const char *found)
{
    if (load->type == TYPE_BOOL)
        return format(em->cx, "convert_int%s(%s != (uchar)0)", lane_suffix(em, load->lanes), found);
    return load->type == TYPE_F16 ? half_value(em, found, load->lanes) : found;
}

static const char *load_from_memory(struct emitter *em, const struct expr *e)
{
    if (is_gpu_buffer(em, e->var))
        return load_at(em, e, byte_address(em, e->var, e->args.at[LOAD_OFFSET]));
    const char *address = address_of(em, e->var, e->args.at[LOAD_OFFSET]);
    return e->type == e->var->type ? load_elements(em, e->var, e->type, e->lanes, address)
                                   : load_words(em, e, address);
}

const char *emit_load(struct emitter *em, struct expr *e)
{
    const char *walked = walked_address(em, e);
    if (walked)
        return loaded_value(em, e, load_at(em, e, walked));
    const char *value = loaded_value(em, e, load_from_memory(em, e));
    if (e->args.count == 1)
        return value;
    const char *guard = emit_expr(em, e->args.at[LOAD_GUARD]);
    return narrowed(em, e, type_of(em, e),
                    format(em->cx, "(%s ? %s : %s)", guard, value, emit_expr(em, e->args.at[LOAD_FALLBACK])));
}

const char *emit_store(struct emitter *em, const struct var *array, struct expr *offset, struct expr *value)
{
    struct context *cx = em->cx;
    const char *address = address_of(em, array, offset);
    /* Storing a half rounds it anyway. */
    if (array->type == TYPE_F16 && is_op(value, OP_CONVERT) && is_float(value->args.at[0]->type))
        value = value->args.at[0];
    const char *stored =
        array->type == TYPE_F16
            ? half_bits(em, value)
            : emit_expr(em, array->type == TYPE_BOOL ? make_convert(cx, TYPE_U8, value) : value);
    if (is_gpu_buffer(em, array))
        return store_vector(em, array, offset, value->lanes, stored);
    if (value->lanes == 1)
        return format(cx, "*(%s) = %s", address, stored);
    return format(cx, "%s(%s, %s)", vector_access(em, "vstore", array, array->type, value->lanes), stored,
                  address);
}

/* PoCL ignores OpenCL's own `prefetch`. The address is summed as a number, since it may lie outside the
 * array. */
const char *emit_prefetch(struct emitter *em, const struct var *array, struct expr *offset)
{
    if (table_visit(&em->defined_helpers, "fetch_ahead"))
        text_printf(
            &em->helpers,
            "#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))\n"
            "#define fetch_ahead(array, at) \\\n"
            "  __builtin_prefetch((const void *)((size_t)(array) + (long)(at) * sizeof *(array)), 0, 2)\n"
            "#else\n"
            "#define fetch_ahead(array, at)\n"
            "#endif\n\n");
    return format(em->cx, "fetch_ahead(%s, %s)", var_name(em, array), emit_expr(em, offset));
}
