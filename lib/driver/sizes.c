/* The sizes that lists of values give a source, and which of them the bound inputs pick. */
#include "lib/driver/compiler.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Each is a compilation of its own, and holds a copy of the weights until the plan is joined. */
enum { MOST_SIZES = 32 };

static bool is_overridden(struct defines defines, int position)
{
    for (int i = position + 1; i < defines.count; i++)
        if (!strcmp(defines.at[i].name, defines.at[position].name))
            return true;
    return false;
}

static struct size *with_value(struct context *cx, const struct size *base, int position, int64_t value)
{
    struct size *size = NEW(cx, struct size);
    struct defines defines = base->defines;
    size->defines = (struct defines){arena_copy(cx, defines.at, (size_t)defines.count, sizeof *defines.at),
                                     defines.count};
    size->defines.at[position].value = value;
    size->name =
        format(cx, "%s%s%s=%" PRId64, base->name, *base->name ? "," : "", defines.at[position].name, value);
    return size;
}

struct sizes combine_lists(clconv_compiler *compiler)
{
    struct context *cx = &compiler->cx;
    struct sizes sizes = {0};
    PUSH(cx, sizes,
         arena_copy(cx, &(struct size){"", compiler->source.text.defines}, 1, sizeof(struct size)));
    for (int i = 0; i < compiler->lists.count; i++) {
        struct value_list list = compiler->lists.at[i];
        if (is_overridden(compiler->source.text.defines, list.position))
            continue;
        if ((int64_t)list.count * sizes.count > MOST_SIZES)
            fail(cx, FAULT_UNSUPPORTED,
                 "every combination of the listed values is a size, which is over the limit of %d for a plan",
                 MOST_SIZES);
        struct sizes longer = {0};
        EACH (size, size, sizes)
            for (int at = 0; at < list.count; at++)
                PUSH(cx, longer, with_value(cx, size, list.position, list.values[at]));
        sizes = longer;
    }
    return sizes;
}

static bool take_equal_shapes(const struct size *a, const struct size *b)
{
    bool equal = a->inputs.count == b->inputs.count;
    for (int i = 0; equal && i < a->inputs.count; i++)
        equal = a->inputs.at[i]->constant || shapes_equal(a->inputs.at[i]->shape, b->inputs.at[i]->shape);
    return equal;
}

static void require_distinct_shapes(struct context *cx, struct sizes sizes)
{
    for (int i = 0; i < sizes.count; i++)
        for (int j = 0; j < i; j++)
            if (take_equal_shapes(sizes.at[j], sizes.at[i]))
                fail(cx, FAULT_INPUT,
                     "%s and %s take inputs of the same shapes, so a run could not pick between them",
                     sizes.at[j]->name, sizes.at[i]->name);
}

static _Noreturn void refuse_inputs(struct context *cx, struct sizes sizes)
{
    struct text text = {cx};
    const char *joint = "no size takes";
    for (int i = 0; i < sizes.at[0]->inputs.count; i++) {
        const struct var *value = sizes.at[0]->offered.at[i];
        if (!value || sizes.at[0]->inputs.at[i]->constant)
            continue;
        text_printf(&text, "%s %s, which is %s", joint, value->name, array_text(cx, value));
        joint = ", with";
    }
    text_printf(&text, "; the sizes:");
    EACH (size, size, sizes) {
        text_printf(&text, "\n  %s", size->name);
        for (int i = 0; i < size->inputs.count; i++)
            if (size->offered.at[i] && !size->inputs.at[i]->constant)
                text_printf(&text, " %s: %s", size->inputs.at[i]->name, array_text(cx, size->inputs.at[i]));
    }
    fail(cx, FAULT_INPUT, "%s", text.bytes);
}

static double distortion_of(const clconv_view *view)
{
    return fabs(log((double)view->input_width * view->picture_height /
                    ((double)view->input_height * view->picture_width)));
}

/* The nearest proportions. Of equal ones, the smallest that loses no detail, or else the largest. */
static bool suits_better(const clconv_view *view, const clconv_view *other)
{
    const double negligible = 1e-6;
    double gain = distortion_of(other) - distortion_of(view);
    if (fabs(gain) > negligible)
        return gain > 0;
    double pixels = (double)view->input_width * view->input_height;
    double others = (double)other->input_width * other->input_height;
    return fmin(pixels, others) >= (double)view->picture_width * view->picture_height ? pixels < others
                                                                                      : pixels > others;
}

void select_size(clconv_compiler *compiler, struct size *size)
{
    compiler->size = size;
    compiler->program = size->program;
    compiler->advisor = size->advisor;
}

void adopt_sizes(clconv_compiler *compiler, struct sizes sizes)
{
    require_distinct_shapes(&compiler->cx, sizes);
    struct size *best = NULL;
    for (int i = 0; i < sizes.count; i++) {
        clconv_signature *signature = &sizes.at[i]->signature;
        signature->size_count = sizes.count;
        signature->size_index = i;
        signature->size_name = sizes.at[i]->name;
        if (signature->takes_inputs && (!best || (signature->view && best->signature.view &&
                                                  suits_better(signature->view, best->signature.view))))
            best = sizes.at[i];
    }
    if (!best)
        refuse_inputs(&compiler->cx, sizes);
    compiler->sizes = sizes;
    select_size(compiler, best);
}

void attach_inputs(clconv_compiler *compiler)
{
    struct sizes only = combine_lists(compiler);
    only.at[0]->program = compiler->program;
    attach_offers(&compiler->cx, only.at[0], &compiler->source);
    adopt_sizes(compiler, only);
}

static void select_by_index(clconv_compiler *compiler, void *argument)
{
    int index = *(const int *)argument;
    require_loaded(compiler);
    if (index < 0 || index >= compiler->sizes.count)
        fail(&compiler->cx, FAULT_INPUT, "there is no size %d: the source has %d", index,
             compiler->sizes.count);
    select_size(compiler, compiler->sizes.at[index]);
}

clconvrt_status clconv_select_size(clconv_compiler *compiler, int index, clconvrt_error *error)
{
    return compiler_run(compiler, select_by_index, &index, error);
}
