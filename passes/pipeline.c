#include "passes/passes.h"

#include "ir/source.h"

#include <string.h>

static const struct pass {
    const char *name;
    program_pass *on_module;
    kernel_pass *on_kernel;
} pipeline[] = {
    {"keep-f32", pass_keep_f32},
    {"step-rescales", pass_step_rescales},
    {"simplify", pass_simplify},
    {"shorten-loops", pass_shorten_loops},
    {"fuse", pass_fuse},
    {"fold-scales", pass_fold_scales},
    {"choose-layouts", pass_choose_layouts},
    {"patch-layers", pass_patch_layers},
    {"nest-in-folds", pass_nest_in_folds},
    {"nest-layers", pass_nest_layers},
    {"choose-algorithm", pass_choose_algorithm},
    {"write-through", pass_write_through},
    {"lower-precision", pass_lower_precision},
    {"copy-operands", pass_copy_operands},
    {"align-axes", pass_align_axes},
    {"choose-strategy", pass_choose_strategy},
    {"schedule", pass_schedule},
    {"share-constants", pass_share_constants},
    {"pack", pass_pack},
    {"share-packings", pass_share_constants},
    {"bound-arguments", pass_bound_arguments},
    {"plan-launches", pass_plan_launches},
    /* Each launch goes from here to `write-kernels` alone, in memory that is then released. */
    {"lower", NULL, pass_lower},
    {"block-sums", NULL, pass_block_sums},
    {"select-atomics", NULL, pass_select_atomics},
    {"virtualise", NULL, pass_virtualise},
    {"allocate-local", NULL, pass_allocate_local},
    {"split-borders", NULL, pass_split_borders},
    {"place-barriers", NULL, pass_place_barriers},
    {"half-sums", NULL, pass_half_sums},
    {"prefetch", NULL, pass_prefetch},
    {"vectorise", NULL, pass_vectorise},
    {"join-loads", NULL, pass_join_loads},
    {"join-stores", NULL, pass_join_stores},
    {"redirect-padding", NULL, pass_redirect_padding},
    {"share-values", NULL, pass_share_values},
    {"choose-images", NULL, pass_choose_images},
    {"split-launches", pass_split_launches},
    {"watch-overflow", NULL, pass_watch_overflow},
    {"narrow-results", NULL, pass_narrow_results},
    {"walk-pointers", NULL, pass_walk_pointers},
    {"chain-addresses", NULL, pass_chain_addresses},
    {"count-lines", NULL, pass_count_lines},
    {"write-kernels", pass_write_kernels},
    {"clear-flags", pass_clear_flags},
    {"plan-buffers", pass_plan_buffers},
};

void require_pass_name(struct context *cx, const char *name)
{
    struct text names = {cx};
    for (int i = 0; i < COUNT_OF(pipeline); i++) {
        if (!strcmp(pipeline[i].name, name))
            return;
        text_printf(&names, "%s%s", i ? ", " : "", pipeline[i].name);
    }
    fail(cx, FAULT_INPUT, "unknown pass '%s'; the passes: %s", name, names.bytes);
}

/* The passes from `lower` on leave the segmented IR alone, so their dumps show kernels. */
static bool shows_kernels(const struct compilation *c, const struct pass *pass)
{
    for (; c->options.dump_after && pass < pipeline + COUNT_OF(pipeline); pass++)
        if (!strcmp(c->options.dump_after, pass->name))
            return true;
    return false;
}

static void run_pass(struct compilation *c, const struct pass *pass)
{
    if (pass->on_module)
        pass->on_module(c);
    EACH (kernel, kernel, c->kernels) {
        if (pass->on_kernel)
            pass->on_kernel(c, kernel);
        verify_kernel(c->cx, kernel, pass->name);
    }
    bool is_segmented = !c->kernels.count && !c->module.launches.count;
    if (is_segmented)
        verify_program(c->cx, c->module.program, pass->name);
    bool is_dumped = c->options.dump_after && !strcmp(c->options.dump_after, pass->name);
    if (c->kernels.count && (is_dumped || (pass->on_module == pass_write_kernels && shows_kernels(c, pass))))
        print_kernels(&c->dump, c->kernels);
    else if (is_dumped && is_segmented)
        print_program(&c->dump, c->module.program);
}

/* Returns the last pass that it ran. */
static const struct pass *compile_launch(struct compilation *c, const struct stmt *stmt,
                                         const struct pass *pass)
{
    struct context *cx = c->cx;
    c->cx = open_scratch(cx);
    PUSH(c->cx, c->kernels, arena_copy(c->cx, &(struct kernel){stmt}, 1, sizeof(struct kernel)));
    for (run_pass(c, pass); pass->on_module != pass_write_kernels;)
        run_pass(c, ++pass);
    close_scratch(c->cx);
    c->cx = cx;
    c->kernels = (struct kernels){0};
    return pass;
}

struct compilation *compile_program(struct context *cx, const struct program *program, struct options options,
                                    struct kernel_writer *writer)
{
    struct compilation *c = NEW(cx, struct compilation);
    *c = (struct compilation){cx, options, {clone_program(cx, program), writer, .offsets = {cx}}, {cx}};
    c->overflow_flags = new_array(cx, OVERFLOW_OUTPUT, TYPE_BOOL, (struct shape){0});
    struct table counted = {cx};
    EACH (var, param, program->params)
        if (param->constant && (!param->data || table_visit(&counted, param->data)))
            c->weight_bytes += array_bytes(param);
    for (int i = 0; i < program->body.count; i++)
        c->module.program->body.at[i]->notes.source = i + 1;
    for (const struct pass *pass = pipeline; pass < pipeline + COUNT_OF(pipeline); pass++) {
        if (options.progress)
            options.progress(options.progress_data, pass->name, (int)(pass - pipeline), COUNT_OF(pipeline));
        const struct pass *first = pass;
        if (first->on_kernel != pass_lower)
            run_pass(c, pass);
        else
            EACH (stmt, stmt, c->launched)
                pass = compile_launch(c, stmt, first);
    }
    return c;
}
