/* Offers the tuner to read a launch's weights as images. A GPU's texture unit has a cache and a path of its
 * own, but only a board can tell whether that pays, so the model never chooses it. Needs: joined loads. */
#include "passes/passes.h"

#include "ir/alignment.h"

/* OpenCL promises room for 128 images in one kernel, and 8 in its embedded profile. */
enum { MOST_IMAGES = 8 };

static bool is_one_texel(struct context *cx, const struct expr *load)
{
    return load->args.count == 1 && load->lanes * scalar_bytes(load->type) == TEXEL_BYTES &&
           alignment_of(cx, load->var, load->args.at[LOAD_OFFSET], TEXEL_BYTES) == TEXEL_BYTES;
}

/* The constants that a sum reads, and that are read only in whole texels. */
static struct vars fitting_arrays(struct context *cx, const struct kernel *kernel)
{
    struct table unfit = {cx};
    struct exprs nodes = step_nodes(cx, kernel->body);
    EACH (expr, e, nodes)
        if (e->kind == EXPR_LOAD && (e->var->kind != VAR_ARRAY || !e->var->constant || !is_one_texel(cx, e)))
            table_visit(&unfit, e->var);
    struct vars arrays = {0};
    struct steps all = all_steps(cx, kernel->body);
    EACH (step, step, all) {
        nodes = is_summing_loop(step) ? step_nodes(cx, step->body) : (struct exprs){0};
        EACH (expr, e, nodes)
            if (e->kind == EXPR_LOAD && arrays.count < MOST_IMAGES && table_visit(&unfit, e->var))
                PUSH(cx, arrays, e->var);
    }
    return arrays;
}

static const char *describe_reading(struct context *cx, const void *choice)
{
    (void)cx;
    return *(const bool *)choice ? "images" : "buffers";
}

void pass_choose_images(struct compilation *c, struct kernel *kernel)
{
    /* The runtime keeps an image's bytes a second time. */
    if (!has_items(&c->options.target) || c->options.needs_long_offsets || !c->options.decisions ||
        c->options.max_memory)
        return;
    struct vars arrays = fitting_arrays(c->cx, kernel);
    if (!arrays.count)
        return;
    struct menu *menu = menu_for(c, kernel->origin, sizeof(bool));
    offer(menu, 0, 1, &(bool){false});
    offer(menu, 0, c->options.target.machine->image_margin, &(bool){true});
    if (*(const bool *)take_choice(menu, "weights", kernel->origin, describe_reading))
        kernel->images = arrays;
}
