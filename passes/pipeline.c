#include "passes/passes.h"

#include "ir/source.h"

#include <string.h>

static const struct pass {
    const char *name;
    void (*on_module)(struct compilation *c);
    void (*on_kernel)(struct compilation *c, struct kernel *kernel);
} pipeline[] = {
    {"keep-f32", pass_keep_f32},
    {"simplify", pass_simplify},
    {"fuse", pass_fuse},
    {"fold-scales", pass_fold_scales},
    {"choose-layouts", pass_choose_layouts},
    {"patch-layers", pass_patch_layers},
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
    {"lower", pass_lower},
    {"select-atomics", NULL, pass_select_atomics},
    {"virtualise", NULL, pass_virtualise},
    {"allocate-local", NULL, pass_allocate_local},
    {"split-borders", NULL, pass_split_borders},
    {"place-barriers", NULL, pass_place_barriers},
    {"half-sums", NULL, pass_half_sums},
    {"prefetch", NULL, pass_prefetch},
    {"vectorise", NULL, pass_vectorise},
    {"join-loads", NULL, pass_join_loads},
    {"redirect-padding", NULL, pass_redirect_padding},
    {"share-values", NULL, pass_share_values},
    {"split-launches", pass_split_launches},
    {"watch-overflow", pass_watch_overflow},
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

static void run_pass(struct compilation *c, const struct pass *pass)
{
    struct module *module = &c->module;
    if (pass->on_module)
        pass->on_module(c);
    EACH (kernel, kernel, module->kernels) {
        if (pass->on_kernel)
            pass->on_kernel(c, kernel);
        verify_kernel(c->cx, kernel, pass->name);
    }
    if (!module->kernels.count)
        verify_program(c->cx, module->program, pass->name);

    if (!c->options.dump_after || strcmp(c->options.dump_after, pass->name) != 0)
        return;
    if (module->kernels.count)
        print_kernels(&c->dump, module->kernels);
    else
        print_program(&c->dump, module->program);
}

struct compilation *compile_program(struct context *cx, const struct program *program, struct options options)
{
    struct compilation *c = NEW(cx, struct compilation);
    *c = (struct compilation){cx, options, {clone_program(cx, program), .offsets = {cx}}, {cx}};
    EACH (var, param, program->params)
        c->weight_bytes += param->constant ? array_bytes(param) : 0;
    for (int i = 0; i < COUNT_OF(pipeline); i++) {
        if (options.progress)
            options.progress(options.progress_data, pipeline[i].name, i, COUNT_OF(pipeline));
        run_pass(c, &pipeline[i]);
    }
    return c;
}
