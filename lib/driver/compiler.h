/* The inside of a clconv_compiler, and the parts of the driver. */
#ifndef LIB_DRIVER_COMPILER_H
#define LIB_DRIVER_COMPILER_H

#include "codegen/llvm/reference.h"
#include "codegen/plan/plan_writer.h"
#include "ir/source.h"
#include "lib/clconv.h"
#include "lib/import/import.h"
#include "passes/passes.h"

struct records {
    LIST_OF(struct record *);
};

struct clconv_compiler {
    struct context cx;
    struct model_source source;
    const char *target; /* NULL for the host */
    const char *device;
    struct options options;
    clconv_warning *warning;
    void *warning_data;

    struct records records;  /* from tuning files; see records.h */
    const char *device_name; /* these two as the records give them; NULL if no device has been asked */
    const char *driver_name;
    struct advisor *advisor; /* of the compilation, if there are records */

    struct program *program; /* of a loaded plan, only the parameters and outputs */
    struct vars inputs;      /* the parameters that the caller supplies */
    clconv_input *described_inputs;
    clconv_signature signature;
    bool is_network;
    struct table inexact; /* see `find_inexact` */

    struct compilation *compilation;
    const void *plan;
    size_t plan_size;
    const struct compilation *described; /* the one that `launches` are of */
    const clconv_launch *launches;
};

/* Runs `work` in the C locale, and turns its failure into a status. */
clconvrt_status compiler_run(clconv_compiler *compiler, void (*work)(clconv_compiler *, void *),
                             void *argument, clconvrt_error *error);
/* Passes on a failure of the runtime. */
void require_runtime(struct context *cx, clconvrt_status status, const clconvrt_error *error);
/* Fails unless a source is loaded; a plan will not do. */
struct program *require_source(clconv_compiler *compiler);
void warn(const clconv_compiler *compiler, const char *message);

/* compare.c: where the program has an f64 output, the arrays that depend on arithmetic in a narrower float.
 */
struct table find_inexact(struct context *cx, const struct program *program);

/* device.c */
struct target resolve_target(clconv_compiler *compiler);
/* Asks the device for its target, and notes its name and driver. */
struct target identify_device(clconv_compiler *compiler);

/* inputs.c */
struct shape shape_of_tensor(struct context *cx, const clconvrt_tensor *tensor);
clconvrt_tensor tensor_of(const struct var *array);
void describe_signature(clconv_compiler *compiler);
void attach_inputs(clconv_compiler *compiler);

/* reference.c */
const struct reference *load_reference(struct context *cx);
void evaluate_constants(struct context *cx, struct stmts body, const struct table *memory);

/* attempts.c: under a memory cap that no plan meets, fails and gives the least cap that works. */
struct compilation *run_passes(struct context *cx, const struct program *program, struct options options);

/* compile.c */
/* As `compiler_run`, for work that may compile: it tells the caller's progress function of the end. */
clconvrt_status compiler_run_passes(clconv_compiler *compiler, void (*work)(clconv_compiler *, void *),
                                    void *argument, clconvrt_error *error);
struct plan_draft write_plan(const struct compilation *compilation, int64_t macs);
struct compilation *compile_once(clconv_compiler *compiler);
void make_plan(clconv_compiler *compiler);

/* launches.c */
const char *algorithm_of(const struct stmt *origin, int64_t macs);

#endif
