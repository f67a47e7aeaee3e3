#include "codegen/opencl/gpu.h"

#include "codegen/opencl/types.h"
#include "ir/alignment.h"
#include "runtime/plan_format.h"

#include <inttypes.h>

enum { MOST_ALIGNMENT = 16 };

/* Mesa has no macro of its own, so what works around it is for every driver but Arm's, which has this one. */
#define ARM_DRIVER "cl_arm_printf"

const char *image_type(struct emitter *em, const struct var *array)
{
    int64_t blocks = ceil_div(array_bytes(array), PLAN_BLOCK);
    const char *name = format(em->cx, "image_of_%" PRId64, blocks);
    struct text *out = &em->helpers;
    if (!is_new_helper(em, name))
        return name;
    text_line(out, 0, "#if defined(" PLAN_IMAGE_BLOCKS ") && " PLAN_IMAGE_BLOCKS " >= %" PRId64, blocks);
    text_line(out, 0, "#define %s read_only image1d_buffer_t", name);
    text_line(out, 0, "#define load_%s(image, at) read_imageui(image, (int)((at) / %d))", name, TEXEL_BYTES);
    text_line(out, 0, "#else");
    text_line(out, 0, "#define %s const global uint4 *restrict", name);
    text_line(out, 0,
              "#define load_%s(buffer, at) (*(const global uint4 *)((const global char *)(buffer) + (at)))",
              name);
    text_line(out, 0, "#endif\n");
    return name;
}

const char *buffer_start(struct emitter *em, const struct var *array)
{
    if (is_image(em, array))
        return "0u";
    return format(em->cx, "(global char *)%s", (const char *)table_get(&em->arguments, array));
}

/* 64-bit arithmetic takes several instructions and its result two registers, where an argument takes none. */
const char *byte_offset(struct emitter *em, const struct var *array, const char *offset)
{
    return format(em->cx, "(%s_at * %du + (uint)%s * %du)", (const char *)table_get(&em->arguments, array),
                  PLAN_BLOCK, offset, scalar_bytes(array->type));
}

const char *byte_address(struct emitter *em, const struct var *array, const char *offset)
{
    return format(em->cx, "(%s + %s)", buffer_start(em, array), byte_offset(em, array, offset));
}

/* Defines macros that load and store the vector, and returns what follows `load_` or `store_` in their names.
 * Mesa takes `vloadN` and `vstoreN` apart into elements, and any other access into aligned parts. On a CPU,
 * a buffer may be the caller's own memory, which need not be aligned at all. */
static const char *access_macros(struct emitter *em, const struct var *array, struct expr *offset,
                                 enum scalar type, int lanes)
{
    struct context *cx = em->cx;
    int alignment =
        alignment_of(cx, array, offset, (int)min64(MOST_ALIGNMENT, (int64_t)lanes * scalar_bytes(type)));
    const char *vector = format(cx, "%s%s", stored_type(em, type), lane_suffix(em, lanes));
    const char *space = space_of(array);
    const char *name =
        format(cx, "%s%s_at%d", array->memory == MEMORY_LOCAL ? "local_" : "", vector, alignment);
    struct text *out = &em->helpers;
    if (!is_new_helper(em, name))
        return name;
    text_line(out, 0, "#if defined(__clang__) && !defined(" ARM_DRIVER ")");
    text_line(out, 0, "#if defined(__x86_64__) || defined(__aarch64__)");
    text_line(out, 0, "typedef %s __attribute__((aligned(1))) %s;", vector, name);
    text_line(out, 0, "#else");
    text_line(out, 0, "typedef %s __attribute__((aligned(%d))) %s;", vector, alignment, name);
    text_line(out, 0, "#endif");
    text_line(out, 0, "#define load_%s(at) (*(const %s %s *)(at))", name, space, name);
    text_line(out, 0, "#define store_%s(value, at) (*(%s %s *)(at) = (value))", name, space, name);
    text_line(out, 0, "#else");
    /* A word of a dot product may be less aligned than an int. */
    bool in_parts = alignment < scalar_bytes(type);
    const char *part = stored_type(em, in_parts ? TYPE_I8 : type);
    int parts = in_parts ? lanes * scalar_bytes(type) : lanes;
    text_line(out, 0, "#define load_%s(at) as_%s(vload%d(0, (const %s %s *)(at)))", name, vector, parts,
              space, part);
    text_line(out, 0, "#define store_%s(value, at) vstore%d(value, 0, (%s %s *)(at))", name, parts, space,
              part);
    text_line(out, 0, "#endif\n");
    return name;
}

bool has_loadable_padding(const struct emitter *em, const struct expr *load)
{
    const struct expr *padding = load->args.count > 1 ? load->args.at[LOAD_FALLBACK] : NULL;
    return padding && padding->kind == EXPR_LOAD && padding->args.count == 1 &&
           is_gpu_buffer(em, load->var) && is_gpu_buffer(em, padding->var) &&
           alignment_of(em->cx, padding->var, padding->args.at[LOAD_OFFSET], MOST_ALIGNMENT) >=
               alignment_of(em->cx, load->var, load->args.at[LOAD_OFFSET], MOST_ALIGNMENT);
}

const char *load_at(struct emitter *em, const struct expr *load, const char *address)
{
    struct expr *offset = load->args.at[LOAD_OFFSET];
    if (is_image(em, load->var))
        return format(em->cx, "as_%s%s(load_%s(%s, %s))", stored_type(em, load->type),
                      lane_suffix(em, load->lanes), image_type(em, load->var),
                      (const char *)table_get(&em->arguments, load->var), address);
    if (load->lanes == 1 &&
        alignment_of(em->cx, load->var, offset, MOST_ALIGNMENT) >= scalar_bytes(load->type))
        return format(em->cx, "(*(const %s %s *)(%s))", space_of(load->var), stored_type(em, load->type),
                      address);
    return format(em->cx, "load_%s(%s)", access_macros(em, load->var, offset, load->type, load->lanes),
                  address);
}

const char *store_at(struct emitter *em, const struct step *store, const char *address, const char *value)
{
    const struct var *array = store->var;
    int lanes = store->args.at[STORE_VALUE]->lanes;
    if (lanes == 1)
        return format(em->cx, "*(%s %s *)(%s) = %s", space_of(array), stored_type(em, array->type), address,
                      value);
    return format(em->cx, "store_%s(%s, %s)",
                  access_macros(em, array, store->args.at[STORE_OFFSET], array->type, lanes), value, address);
}

/* Mesa unrolls every loop that it knows to be short, whatever a pragma says, until it spills; and it builds
 * a 64-bit constant anew at each use. Every launch has one dimension. */
const char *opaque(struct emitter *em, int64_t number)
{
    if (is_new_helper(em, "OPAQUE"))
        text_printf(&em->helpers, "#ifdef " ARM_DRIVER "\n"
                                  "#define OPAQUE(n) (n)\n"
                                  "#else\n"
                                  "#define OPAQUE(n) ((n) * (int)get_work_dim())\n"
                                  "#endif\n\n");
    return format(em->cx, "OPAQUE(%" PRId64 ")", number);
}
