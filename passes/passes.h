/* The passes. `pipeline.c` holds their order; each file opens with what its pass needs and gives. */
#ifndef PASSES_PASSES_H
#define PASSES_PASSES_H

#include "ir/kernel.h"
#include "ir/work.h"
#include "passes/analysis/layers.h"
#include "passes/machine/menu.h"

/* The name of the output that `watch-overflow` adds, which the runtime's header promises. */
#define OVERFLOW_OUTPUT "clconv.overflow"

/* A number that is 0 was not given. */
struct options {
    struct target target;
    enum algorithm algorithm;
    bool avoids_winograd; /* when the algorithm is left to the model */
    enum atomics atomics;
    int64_t max_groups;
    int64_t group_size;
    int64_t max_memory;
    bool half_precision;
    bool sums_in_halves; /* long ones too */
    bool requantises_in_floats;
    struct {
        LIST_OF(const char *);
    } kept_in_f32; /* the names of arrays whose layers `half_precision` leaves alone */
    bool watches_overflow;
    bool needs_long_offsets;
    bool shares_weights; /* with other compilations, so their layout may not follow a schedule */
    /* Computes constant statements into `memory`, for the choices that depend on values. May be NULL. */
    void (*evaluate)(struct context *cx, struct stmts body, const struct table *memory);
    struct decisions *decisions; /* NULL to take the cheapest of each; see menu.h */
    const char *cache_folder;    /* for native code; may be NULL */
    const char *dump_after;      /* a pass's name, or NULL */
    void (*progress)(void *data, const char *step, int done, int total);
    void *progress_data;
};

struct compilation {
    struct context *cx;
    struct options options;
    struct module module;
    struct text dump;
    int64_t weight_bytes;  /* in the source's constant parameters */
    struct layers *layers; /* from `patch-layers` on */

    /* From `plan-launches` on. */
    struct stmts launched;
    struct rewriter homes;  /* binds an array to the one whose memory it uses */
    struct kernels kernels; /* of the statement in hand, for which `cx` is a scratch context */
    struct var *overflow_flags;
    bool outgrew_short_offsets; /* so it must be compiled again, with `needs_long_offsets` */
};

/* For a choice that concerns the layer of `stmt`. Given NULL, nobody may overrule the model. */
static inline struct menu *menu_for(const struct compilation *c, const struct stmt *stmt, size_t choice_size)
{
    return new_menu(c->cx, &c->options.target, c->options.decisions, stmt ? layer_of(c->layers, stmt) : NULL,
                    choice_size);
}

/* Calls `visit` for each statement that runs on the device. It may add others, to stand before that one. */
static inline void visit_layers(struct compilation *c,
                                void (*visit)(struct compilation *c, struct stmt *layer,
                                              struct stmts *before))
{
    struct stmts body = {0};
    EACH (stmt, stmt, c->module.program->body) {
        if (!is_constant_stmt(stmt))
            visit(c, stmt, &body);
        PUSH(c->cx, body, stmt);
    }
    c->module.program->body = body;
}

/* Runs every pass on a copy of `program`, verifying after each. */
struct compilation *compile_program(struct context *cx, const struct program *program, struct options options,
                                    struct kernel_writer *writer);
/* Fails, listing the passes, if none has this name. */
void require_pass_name(struct context *cx, const char *name);

/* No passes: they change results. */
void requantise_in_floats(struct context *cx, struct program *program);
/* Adds a parameter for each float output's gradient, and gives the named parameters' in place of the outputs.
 */
void differentiate(struct context *cx, struct program *program, const char *const *names, int count);

typedef void program_pass(struct compilation *c);
typedef void kernel_pass(struct compilation *c, struct kernel *kernel);

program_pass pass_keep_f32, pass_step_rescales, pass_simplify, pass_shorten_loops, pass_fuse,
    pass_fold_scales, pass_choose_layouts, pass_patch_layers, pass_nest_in_folds, pass_nest_layers,
    pass_choose_algorithm, pass_write_through, pass_lower_precision, pass_copy_operands, pass_align_axes,
    pass_choose_strategy, pass_schedule, pass_share_constants, pass_pack, pass_bound_arguments,
    pass_plan_launches, pass_split_launches, pass_write_kernels, pass_clear_flags, pass_plan_buffers;
kernel_pass pass_lower, pass_block_sums, pass_select_atomics, pass_virtualise, pass_allocate_local,
    pass_split_borders, pass_place_barriers, pass_half_sums, pass_prefetch, pass_vectorise, pass_join_loads,
    pass_redirect_padding, pass_share_values, pass_join_stores, pass_choose_images, pass_watch_overflow,
    pass_narrow_results, pass_walk_pointers, pass_chain_addresses, pass_count_lines;

#endif
