#include "codegen/opencl/expr.h"
#include "codegen/opencl/gpu.h"
#include "codegen/opencl/memory.h"

/* A stream that may be padding starts from its pointer, and any other from its offset. */
void begin_stream(struct emitter *em, struct text *out, int depth, const struct stream *stream)
{
    const struct expr *load = stream->load;
    const char *pointer = buffer_start(em, load->var);
    const char *start = "0";
    if (stream->first_padding) {
        const char *guard = emit_expr(em, load->args.at[LOAD_GUARD]);
        const char *inside = emit_address(em, load->var, stream->first);
        const char *outside = emit_address(em, load->args.at[LOAD_FALLBACK]->var, stream->first_padding);
        pointer = format(em->cx, "p%d", em->name_count++);
        text_line(out, depth, "const global char *%s = %s ? %s : %s;", pointer, guard, inside, outside);
    } else {
        start = byte_offset(em, load->var, emit_expr(em, stream->first));
    }
    table_put(&em->arguments, stream, pointer);
    if (stream->leader != stream)
        return;
    const char *offset = format(em->cx, "at%d", em->name_count++);
    table_put(&em->names, stream, offset);
    text_line(out, depth, "uint %s = %s;", offset, start);
}

/* The first access may be padding, and lie before its buffer, so its offset keeps its sign. */
static const char *chain_start(struct emitter *em, const struct step *step, const struct expr *load)
{
    const struct var *array = load ? load->var : step->var;
    struct expr *offset = load ? load->args.at[LOAD_OFFSET] : step->args.at[STORE_OFFSET];
    const char *walked = load ? walked_address(em, load) : NULL;
    if (walked || offset->range.lo >= 0)
        return format(em->cx, "(size_t)%s", walked ? walked : emit_address(em, array, offset));
    return format(em->cx, "(size_t)%s + (ptrdiff_t)%s * %d", byte_address(em, array, "0"),
                  emit_expr(em, offset), scalar_bytes(array->type));
}

/* They are numbers, since Mesa would take each pointer from the first. */
void emit_links(struct emitter *em, struct text *out, int depth, const struct step *step)
{
    em->links = (struct table){em->cx};
    EACH (chain_link, link, step->links) {
        const char *name = format(em->cx, "link%d", em->name_count++);
        if (link->from)
            text_line(out, depth, "size_t %s = %s + (uint)%s;", name,
                      (const char *)table_get(&em->names, link->from), opaque(em, link->bytes));
        else
            text_line(out, depth, "size_t %s = %s;", name, chain_start(em, step, link->load));
        table_put(&em->names, link, name);
        table_put(&em->links, link->load ? (const void *)link->load : step,
                  format(em->cx, "((global char *)%s)", name));
    }
}
