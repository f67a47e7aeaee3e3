/* The passes. `pipeline.c` holds their order; each file opens with what its pass needs and gives. */
#ifndef PASSES_PASSES_H
#define PASSES_PASSES_H

#include "ir/kernel.h"
#include "passes/machine/target.h"

enum algorithm {
    ALGORITHM_AUTO,
    ALGORITHM_DIRECT,
    ALGORITHM_SPATIAL_PACK,
    ALGORITHM_IM2COL,
    ALGORITHM_IM2COL_TILED,
    ALGORITHM_IMPLICIT_GEMM,
    ALGORITHM_WINOGRAD, /* either tile size */
    ALGORITHM_WINOGRAD_2,
    ALGORITHM_WINOGRAD_4,
};
#define ALGORITHM_NAMES                                                                                    \
    "auto", "direct", "spatial-pack", "im2col", "im2col-tiled", "implicit-gemm", "winograd", "winograd-2", \
        "winograd-4"

enum atomics { ATOMICS_AUTO, ATOMICS_PRIM, ATOMICS_CAS, ATOMICS_LOCK };
#define ATOMICS_NAMES "auto", "prim", "cas", "lock"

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
    struct {
        LIST_OF(const char *);
    } kept_in_f32; /* the names of arrays whose layers `half_precision` leaves alone */
    bool watches_overflow;
    /* Computes constant statements into `memory`, for the choices that depend on values. May be NULL. */
    void (*evaluate)(struct context *cx, struct stmts body, const struct table *memory);
    struct decisions *decisions; /* NULL to take the cheapest of each; see decisions.h */
    const char *dump_after;      /* a pass's name, or NULL */
    void (*progress)(void *data, const char *step, int done, int total);
    void *progress_data;
};

struct compilation {
    struct context *cx;
    struct options options;
    struct module module;
    struct text dump;
    int64_t weight_bytes;             /* in the source's constant parameters */
    struct layers *layers;            /* from `patch-layers` on; see layers.h */
    const struct layer_record *layer; /* the one that a pass is deciding about, or NULL */
};

/* The lanes of the target's vectors of `type`. */
static inline int vector_lanes(const struct target *target, enum scalar type)
{
    return (int)min64(MAX_LANES, target->vector_bytes / max64(4, scalar_bytes(type)));
}

/* The same, or as many as fit an axis that is shorter. */
static inline int fitting_lanes(const struct target *target, enum scalar type, int64_t extent)
{
    int lanes = vector_lanes(target, type);
    while (lanes > extent)
        lanes /= 2;
    return lanes;
}

/* Runs every pass on a copy of `program`, verifying after each. */
struct compilation *compile_program(struct context *cx, const struct program *program,
                                    struct options options);
/* Fails, listing the passes, if none has this name. */
void require_pass_name(struct context *cx, const char *name);

/* On segmented IR */
void pass_keep_f32(struct compilation *c);
void pass_simplify(struct compilation *c);
void pass_fuse(struct compilation *c);
void pass_fold_scales(struct compilation *c);
void pass_choose_layouts(struct compilation *c);
void pass_patch_layers(struct compilation *c);
void pass_nest_layers(struct compilation *c);
void pass_choose_algorithm(struct compilation *c);
void pass_write_through(struct compilation *c);
void pass_lower_precision(struct compilation *c);
void pass_copy_operands(struct compilation *c);
void pass_align_axes(struct compilation *c);
void pass_choose_strategy(struct compilation *c);
void pass_schedule(struct compilation *c);
void pass_pack(struct compilation *c);
void pass_share_constants(struct compilation *c);
void pass_bound_arguments(struct compilation *c);
void pass_lower(struct compilation *c);

/* On each kernel */
void pass_select_atomics(struct compilation *c, struct kernel *kernel);
void pass_virtualise(struct compilation *c, struct kernel *kernel);
void pass_allocate_local(struct compilation *c, struct kernel *kernel);
void pass_split_borders(struct compilation *c, struct kernel *kernel);
void pass_place_barriers(struct compilation *c, struct kernel *kernel);
void pass_half_sums(struct compilation *c, struct kernel *kernel);
void pass_prefetch(struct compilation *c, struct kernel *kernel);
void pass_vectorise(struct compilation *c, struct kernel *kernel);
void pass_join_loads(struct compilation *c, struct kernel *kernel);
void pass_redirect_padding(struct compilation *c, struct kernel *kernel);
void pass_share_values(struct compilation *c, struct kernel *kernel);

void pass_split_launches(struct compilation *c);
void pass_watch_overflow(struct compilation *c);
void pass_plan_buffers(struct compilation *c);

#endif
