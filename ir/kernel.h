/* The kernel IR: loops, branches and memory accesses over the same expressions as the segmented IR.
 *
 * Until the `vectorise` pass, a vector is written as a scalar that uses an axis with the vector role. No
 * loop binds that axis; a step that uses it acts on all its lanes at once.
 *
 * Every item of a group runs the steps outside a loop with the item role, and gets the same values. */
#ifndef IR_KERNEL_H
#define IR_KERNEL_H

#include "ir/rewrite.h"
#include "ir/text.h"

struct steps {
    LIST_OF(struct step *);
};

enum step_kind {
    STEP_LOOP, /* `body` for each value of `var`, in turn or shared among groups or items, as its role says */
    STEP_IF,   /* `body` if the argument holds, else `otherwise` */
    STEP_DECLARE, /* a new index or register `var`, with the argument as its value, to the end of the block */
    STEP_ASSIGN,  /* the argument into register `var` */
    STEP_STORE,   /* into array `var`, with the arguments below */
    STEP_WHILE,   /* `body` for as long as the argument, which is a register, holds */
    /* A change to one bin that other items must see whole, until `select-atomics` says how. The arguments are
     * the bin's offset and the right operand of `combiner`. For each part, `body` opens by declaring a load
     * and closes with a store. */
    STEP_UPDATE,
    STEP_ATOMIC,   /* `atomic` on a word of array `var`; register `old`, if any, gets what was there */
    STEP_PREFETCH, /* a hint that array `var` will be used at the offset, which may lie outside it */
    STEP_FENCE,    /* others see this item's earlier accesses before its later ones */
    STEP_BARRIER,  /* every item of the group waits; `var` is the array that called for it */
};

enum { STORE_OFFSET, STORE_VALUE, STORE_GUARD };
/* A word has the type of the value, whatever the array holds, and the offset counts words. */
enum { ATOMIC_OFFSET, ATOMIC_VALUE, ATOMIC_EXPECTED };

enum atomic {
    ATOMIC_ADD,
    ATOMIC_MIN,
    ATOMIC_MAX,
    ATOMIC_AND,
    ATOMIC_OR,
    ATOMIC_XOR,
    ATOMIC_XCHG,
    ATOMIC_CMPXCHG
};

/* Loads in summing loops that differ only by a constant. They add one running offset to one pointer. */
struct stream {
    const struct expr *load;    /* the lowest of them */
    struct expr *first;         /* its offset in the first round */
    struct expr *first_padding; /* the same for its fallback; the guard then only chooses the pointer */
    struct stream *leader;      /* whose running offset it uses: itself, or an earlier one */
    int64_t *advances;          /* in bytes, after each round of each loop, outermost first */
};

struct walk {
    LIST_OF(struct stream *);
    struct table stream_of; /* each load */
};

/* An access whose address is kept, so that a later one in its block can step from it. */
struct chain_link {
    const struct expr *load;       /* NULL for the step's own store */
    const struct chain_link *from; /* NULL if it is the first of its chain */
    int64_t bytes;                 /* past that */
};

struct step {
    enum step_kind kind;
    struct var *var;
    struct exprs args;
    struct steps body;
    struct steps otherwise;
    const struct combiner *combiner;
    enum atomic atomic;
    struct var *old;
    bool is_near;            /* a prefetch is for the first cache, and not only the second */
    const struct walk *walk; /* that starts before this loop, and runs through those in it */
    struct {
        LIST_OF(struct chain_link *);
    } links;
};

enum atomics { ATOMICS_AUTO, ATOMICS_PRIM, ATOMICS_CAS, ATOMICS_LOCK };
#define ATOMICS_NAMES "auto", "prim", "cas", "lock"

enum { TEXEL_BYTES = 16 };

struct kernel {
    const struct stmt *origin;
    struct steps body;
    struct vars arrays;        /* those that live inside it; `memory` says where */
    struct vars group_scratch; /* those of them that a group shares, but that had to go to global memory */
    struct vars images;        /* constants that it reads as images, on a device that has room for them */
    enum atomics atomics;      /* the costliest tier in use; ATOMICS_AUTO for none */
    bool has_one_item;         /* in a group, whatever size the driver gives it */
    bool hides_trip_counts;    /* from a driver that would unroll its inner loops */
    bool has_short_offsets;    /* addresses are a buffer plus 32 bits of bytes */
    bool has_half_registers;   /* an f16 is computed as one where the device can, and not as a float */
    int64_t groups;
    int group_size;
    int64_t lines;        /* see `count-lines` */
    struct var *group_id; /* the physical group */
    struct var *item_id;  /* the physical item in it */
};

struct kernels {
    LIST_OF(struct kernel *);
};

/* What is kept of a kernel once its code is written. */
struct dispatch {
    const struct stmt *origin;
    const char *function; /* those whose code is equal share one */
    struct vars buffers;  /* the arguments */
    struct vars read;     /* those of them that it loads, or changes atomically */
    struct vars written;
    struct vars images;
    int64_t groups;
    int group_size;
    int64_t local_bytes;
    int64_t private_bytes;
    int64_t lines;
    enum atomics atomics;
};

struct dispatches {
    LIST_OF(struct dispatch *);
};

/* Kernels as a plan holds them. */
struct written_code {
    struct text bytes;
    const char *extensions; /* that the device must have, separated by spaces */
    struct table places;    /* of each function in machine code, by name; empty for text */
};

/* An output format. It takes each kernel as it is finished, so that only one is in memory at a time. */
struct kernel_writer {
    /* Returns the name of the kernel's function, which outlives `scratch`. */
    const char *(*write)(struct kernel_writer *self, struct context *scratch, const struct kernel *kernel,
                         int launch);
    /* All that it has been given. */
    struct written_code (*finish)(struct kernel_writer *self);
};

/* A program on its way through the passes. */
struct module {
    struct program *program;
    struct kernel_writer *writer;
    struct dispatches launches; /* in running order */
    struct table offsets;       /* the byte at which an array starts, in the constants or the arena */
    struct vars constants;      /* those that kernels read */
    int64_t constant_bytes;
    int64_t arena_bytes;
};

struct step *loop_step(struct context *cx, struct var *counter, struct steps body);
struct step *if_step(struct context *cx, struct expr *condition, struct steps body, struct steps otherwise);
struct step *declare_step(struct context *cx, struct var *var, struct expr *value);
struct step *assign_step(struct context *cx, struct var *var, struct expr *value);
struct step *store_step(struct context *cx, struct var *array, struct expr *offset, struct expr *value,
                        struct expr *guard);
struct step *copy_step(struct context *cx, struct step step);
/* `body`, under a branch unless the condition always holds. */
struct steps steps_if(struct context *cx, struct expr *condition, struct steps body);
/* As OpenCL spells it after `atomic_`. */
const char *atomic_name(enum atomic atomic);
/* A register for `value`, declared at the end of `steps`. */
struct var *declare_register(struct context *cx, struct steps *steps, const char *name, struct expr *value);

struct steps one_step(struct context *cx, struct step *step);
void steps_append(struct context *cx, struct steps *steps, struct steps more);
/* A view of positions `first` up to `end`. */
struct steps steps_slice(struct steps steps, int first, int end);
/* The steps at every depth, each before those inside it. */
struct steps all_steps(struct context *cx, struct steps steps);
/* The distinct nodes of all the arguments, at every depth. */
struct exprs step_nodes(struct context *cx, struct steps steps);

static inline bool is_item_loop(const struct step *step)
{
    return step->kind == STEP_LOOP && step->var->role == ROLE_ITEM;
}

/* Whether it is a serial loop that only sets registers, itself and in at most one further such loop. */
bool is_summing_loop(const struct step *step);
/* That further loop, or NULL. */
const struct step *inner_loop_of(const struct step *loop);

/* The extent of the longest loop that items share, at any depth; 0 if there is none. */
int64_t most_items(struct context *cx, struct steps steps);

/* A rewritten copy, without the steps and branches that have come to do nothing. */
struct steps rewrite_steps(struct rewriter *rewriter, struct steps steps);

bool is_never_nan(const struct expr *e);
/* Whether a clamp has left a float nothing to saturate on its way to an integer `type`, not even a NaN. */
bool is_clamped_to(const struct expr *e, enum scalar type);

/* The float that the step adds to its own register, or NULL. */
struct expr *accumulated_term(const struct step *step);
/* The same if it is a product: the only kind that may be rounded together with its sum. */
struct expr *accumulated_product(const struct step *step);
/* Whether the store should go past the caches. */
bool passes_caches(const struct kernel *kernel, const struct step *store);

/* The vector axis that `e` varies along, or NULL. */
struct var *lane_axis_of(const struct expr *e);

/* The arrays in global memory that the kernel loads, then those that it only writes. */
struct vars kernel_buffers(struct context *cx, const struct kernel *kernel);
/* The arrays and registers that `steps` change. */
struct vars written_by(struct context *cx, struct steps steps);
/* All but the function, in the context outside `scratch`. Arrays that were made in it are copied out, and
 * `kept` remembers their copies. */
struct dispatch *dispatch_of(struct context *scratch, const struct kernel *kernel, struct table *kept);

void print_kernels(struct text *text, struct kernels kernels);
/* Fails with FAULT_BUG, naming `culprit`, if a scope, a type or the place of a barrier is not sound. */
void verify_kernel(struct context *cx, const struct kernel *kernel, const char *culprit);

#endif
