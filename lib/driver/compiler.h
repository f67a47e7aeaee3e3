/* The inside of a clconv_compiler, and the parts of the driver. */
#ifndef LIB_DRIVER_COMPILER_H
#define LIB_DRIVER_COMPILER_H

#include "codegen/llvm/reference.h"
#include "codegen/native/native.h"
#include "codegen/plan/plan_writer.h"
#include "ir/source.h"
#include "lib/clconv.h"
#include "lib/import/endings.h"
#include "lib/import/import.h"
#include "passes/passes.h"

struct records {
    LIST_OF(struct record *);
};

/* Several values for the define at `position`. */
struct value_list {
    int position;
    const int64_t *values;
    int count;
};

/* The source with one value for each of its defines, and what has been made of it. */
struct size {
    const char *name; /* as "W=160"; empty for an only size */
    struct defines defines;
    struct program *program; /* of a loaded plan, only the parameters and outputs */
    struct vars inputs;      /* the parameters that the caller supplies */
    struct vars offered;     /* for each of them the caller's value, which may not fit; or NULL */
    clconv_input *described_inputs;
    clconv_signature signature;
    struct table inexact; /* see `find_inexact` */

    struct compilation *compilation;
    struct advisor *advisor;             /* of the compilation, if there are records */
    const struct compilation *described; /* the one that `launches` are of */
    const clconv_launch *launches;
};

struct sizes {
    LIST_OF(struct size *);
};

struct clconv_compiler {
    struct context cx;
    struct model_source source;
    struct {
        LIST_OF(struct value_list);
    } lists;
    struct source sequel; /* its name is NULL if there is none */
    enum head_kind head;
    struct {
        LIST_OF(const char *);
    } gradients; /* the values of that option */
    bool gives_true_shapes;
    const char *target; /* NULL for the host */
    const char *device;
    size_t threads; /* of the native device; 0 if not given */
    struct options options;
    clconv_warning *warning;
    void *warning_data;

    struct records records;  /* from tuning files; see records.h */
    const char *device_name; /* these two as the records give them; NULL if no device has been asked */
    const char *driver_name;

    struct sizes sizes;
    struct size *size;       /* the selected one; NULL until a source is loaded */
    struct program *program; /* these two are that size's */
    struct advisor *advisor;
    struct table *algorithms; /* on which the sizes agree; NULL until one of several is compiled */
    bool is_network;
    const void *plan; /* of all the sizes */
    size_t plan_size;
};

/* Runs `work` in the C locale, and turns its failure into a status. */
clconvrt_status compiler_run(clconv_compiler *compiler, void (*work)(clconv_compiler *, void *),
                             void *argument, clconvrt_error *error);
/* Passes on a failure of the runtime. */
void require_runtime(struct context *cx, clconvrt_status status, const clconvrt_error *error);
void require_loaded(clconv_compiler *compiler);
/* Fails unless a source is loaded; a plan will not do. */
struct program *require_source(clconv_compiler *compiler);
/* Whether any size has been through the passes. */
bool has_compiled(const clconv_compiler *compiler);
void warn(const clconv_compiler *compiler, const char *message);

/* compare.c: where the program has an f64 output, the arrays that depend on arithmetic in a narrower float.
 */
struct table find_inexact(struct context *cx, const struct program *program);

/* device.c */
bool wants_native(const clconv_compiler *compiler);
/* Chooses the native device, unless it is too late or another is named. */
void require_native(clconv_compiler *compiler);
struct target resolve_target(clconv_compiler *compiler);
/* Asks the device for its target, and notes its name and driver. */
struct target identify_device(clconv_compiler *compiler);

/* inputs.c */
struct shape shape_of_tensor(struct context *cx, const clconvrt_tensor *tensor);
void describe_outputs(struct context *cx, struct size *size);
/* `source` is the one from which the size's program was read. */
void attach_offers(struct context *cx, struct size *size, const struct model_source *source);

/* sizes.c */
/* One for every combination of the listed values, with the last list changing fastest. None is loaded yet. */
struct sizes combine_lists(clconv_compiler *compiler);
/* Takes sizes that are loaded, and selects the one that the bound inputs pick. */
void adopt_sizes(clconv_compiler *compiler, struct sizes sizes);
/* For a `program` that was built and not read: makes it the only size. */
void attach_inputs(clconv_compiler *compiler);
void select_size(clconv_compiler *compiler, struct size *size);

/* agreement.c: `algorithms` is a table of texts that the sizes share. `advice` may be NULL. */
struct decisions *new_agreement(struct table *algorithms, struct decisions *advice);

/* llvm.c */
const struct reference *load_reference(struct context *cx);
const struct backend *load_backend(struct context *cx);
void evaluate_constants(struct context *cx, struct stmts body, const struct table *memory);

/* attempts.c: under a memory cap that no plan meets, fails and gives the least cap that works. */
struct compilation *run_passes(struct context *cx, const struct program *program, struct options options);

/* compile.c */
/* As `compiler_run`, for work that may compile: it tells the caller's progress function of the end. */
clconvrt_status compiler_run_passes(clconv_compiler *compiler, void (*work)(clconv_compiler *, void *),
                                    void *argument, clconvrt_error *error);
struct plan_draft write_plan(const struct compilation *compilation, int64_t macs);
/* Of the selected size, without its kernels' code. */
struct plan_draft write_bare_plan(clconv_compiler *compiler);
/* The selected size. */
struct compilation *compile_once(clconv_compiler *compiler);
void make_plan(clconv_compiler *compiler);

/* launches.c */
const char *algorithm_of(const struct stmt *origin, int64_t macs);

#endif
