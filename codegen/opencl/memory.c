#include "codegen/opencl/memory.h"

#include "codegen/opencl/gpu.h"
#include "codegen/opencl/values.h"
#include "ir/linear.h"

#include <inttypes.h>

/* The constant stands apart, so that neighbouring accesses share one address register. */
struct expr *written_part(struct emitter *em, const struct var *array, struct expr *offset)
{
    int64_t constant;
    return is_gpu_buffer(em, array) ? offset : split_constant(em->cx, offset, &constant);
}

const char *walked_address(const struct emitter *em, const struct expr *load)
{
    const struct stream *stream = em->walk ? table_get(&em->walk->stream_of, load) : NULL;
    if (!stream)
        return NULL;
    int64_t ahead = constant_term(em->cx, load->args.at[LOAD_OFFSET]) -
                    constant_term(em->cx, stream->load->args.at[LOAD_OFFSET]);
    return format(em->cx, ahead ? "(%s + (%s + %" PRId64 "u))" : "(%s + %s)",
                  (const char *)table_get(&em->arguments, stream),
                  (const char *)table_get(&em->names, stream->leader), ahead * scalar_bytes(load->var->type));
}

const char *address_of(struct emitter *em, const struct var *array, struct expr *offset, const char *part)
{
    if (is_gpu_buffer(em, array))
        return byte_address(em, array, part);
    int64_t constant;
    struct expr *base = split_constant(em->cx, offset, &constant);
    struct text text = {em->cx};
    if (array->type == TYPE_F16)
        text_printf(&text, "(%s short *)", space_of(array));
    text_printf(&text, "%s", var_name(em, array));
    /* A pointer must not pass the end of a local or private array on its way. */
    if (constant < 0 && array->memory != MEMORY_GLOBAL)
        return format(em->cx, "%s + (%s - %" PRId64 ")", text.bytes, part, -constant);
    if (!is_value(base, 0))
        text_printf(&text, " + %s", part);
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
    if (is_new_helper(em, name)) {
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

const char *load_from(struct emitter *em, const struct expr *load, const char *address)
{
    const char *found = has_wide_accesses(em, load->var) ? load_at(em, load, address)
                        : load->type == load->var->type
                            ? load_elements(em, load->var, load->type, load->lanes, address)
                            : load_words(em, load, address);
    if (load->type == TYPE_BOOL)
        return format(em->cx, "convert_int%s(%s != (uchar)0)", lane_suffix(em, load->lanes), found);
    return load->type == TYPE_F16 ? half_value(em, found, load->lanes) : found;
}

const char *store_to(struct emitter *em, const struct step *store, const char *address, const char *value)
{
    const struct var *array = store->var;
    int lanes = store->args.at[STORE_VALUE]->lanes;
    if (has_wide_accesses(em, array))
        return store_at(em, store, address, value);
    if (lanes == 1)
        return format(em->cx, "*(%s) = %s", address, value);
    return format(em->cx, "%s(%s, %s)", vector_access(em, "vstore", array, array->type, lanes), value,
                  address);
}

/* Such a store does not first fetch the line that it replaces. It needs Clang, and an aligned address. */
const char *streaming_store(struct emitter *em, const struct step *store, const char *offset,
                            const char *value)
{
    struct context *cx = em->cx;
    const struct expr *stored = store->args.at[STORE_VALUE];
    const char *type = register_type(em, stored->type, stored->lanes);
    const char *name = format(cx, "stream_%s", type);
    if (is_new_helper(em, name))
        text_printf(&em->helpers,
                    "static inline void %s(%s value, global %s *to) {\n"
                    "#ifdef __clang__\n"
                    "  if ((size_t)to %% sizeof value == 0)\n"
                    "    __builtin_nontemporal_store(value, (global %s *)to);\n"
                    "  else\n"
                    "#endif\n"
                    "    vstore%d(value, 0, to);\n"
                    "}\n\n",
                    name, type, element_type(em, stored->type), type, stored->lanes);
    return format(cx, "%s(%s, %s + %s)", name, value, var_name(em, store->var), offset);
}

/* PoCL ignores OpenCL's own `prefetch`. The address is summed as a number, since it may lie outside the
 * array. */
const char *emit_prefetch(struct emitter *em, const struct step *step, const char *offset)
{
    if (is_new_helper(em, "fetch_ahead"))
        text_printf(&em->helpers, "#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))\n"
                                  "#define fetch_ahead(array, at, locality) \\\n"
                                  "  __builtin_prefetch((const void *)((size_t)(array) + (long)(at) * sizeof "
                                  "*(array)), 0, locality)\n"
                                  "#else\n"
                                  "#define fetch_ahead(array, at, locality)\n"
                                  "#endif\n\n");
    return format(em->cx, "fetch_ahead(%s, %s, %d)", var_name(em, step->var), offset, step->is_near ? 3 : 2);
}
