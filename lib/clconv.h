/* libclconv compiles a `.seg` program or an ONNX model, held in memory, to a plan for libclconvrt.
 *
 * A compiler serves one source. Give it options and inputs, load the source, then ask for results.
 * Whatever it hands out lives until it is destroyed. Separate compilers may work on separate threads. */
#ifndef CLCONV_H
#define CLCONV_H

#include <clconvrt.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct clconv_compiler clconv_compiler;

CLCONV_API const char *clconv_version(void);

/* NULL if out of memory. */
CLCONV_API clconv_compiler *clconv_create(void);
CLCONV_API void clconv_destroy(clconv_compiler *compiler);

/* ---- Before loading ---- */

/* The options are those of the command line, without their dashes: "target", "device", "entry" and so on. */
CLCONV_API clconvrt_status clconv_set_option(clconv_compiler *compiler, const char *name, const char *value,
                                             clconvrt_error *error);
/* Sets a `size`, or a model's named dimension. */
CLCONV_API clconvrt_status clconv_define(clconv_compiler *compiler, const char *name, int64_t value,
                                         clconvrt_error *error);
/* Gives an input a copy of `data`. If `tensor->name` is NULL, it is the next input that no name claims.
 * A plan needs only its `const` inputs, and those that settle a model's open dimensions. */
CLCONV_API clconvrt_status clconv_bind(clconv_compiler *compiler, const clconvrt_tensor *tensor,
                                       const void *data, clconvrt_error *error);
/* The same from the bytes of a `.npy` file or an ONNX `.pb` tensor. `name` may be NULL. */
CLCONV_API clconvrt_status clconv_bind_file(clconv_compiler *compiler, const char *name,
                                            const char *file_name, const void *bytes, size_t size,
                                            clconvrt_error *error);

/* ---- Loading ---- */

/* The extension of `file_name` gives the format: `.seg` or `.onnx`. A plan loads under any name, so that
 * its inputs can be bound in the same way. */
CLCONV_API clconvrt_status clconv_load(clconv_compiler *compiler, const char *file_name, const void *bytes,
                                       size_t size, clconvrt_error *error);

typedef struct {
    clconvrt_tensor tensor;
    int is_const;     /* compiled into the plan; the others are the plan's inputs, in this order */
    const void *data; /* NULL until bound or filled */
} clconv_input;

typedef struct {
    int input_count;
    int output_count;
    const clconv_input *inputs;
    const clconvrt_tensor *outputs;
} clconv_signature;

/* NULL before a source is loaded. */
CLCONV_API const clconv_signature *clconv_describe(const clconv_compiler *compiler);
/* Gives seeded values to the inputs that have none. */
CLCONV_API clconvrt_status clconv_fill_inputs(clconv_compiler *compiler, uint64_t seed,
                                              clconvrt_error *error);

/* ---- Results ---- */

typedef enum {
    CLCONV_PLAN,
    CLCONV_OPENCL,
    CLCONV_IR,      /* the source in normal form, as `.seg` text */
    CLCONV_LLVM,    /* the reference */
    CLCONV_DUMP,    /* the IR after the pass that the option "dump-after" names */
    CLCONV_EXPLAIN, /* each kernel's algorithm, schedule and memory */
    CLCONV_EXPLAIN_JSON
} clconv_product;

/* All but a plan are text, and are followed by a zero byte. */
CLCONV_API clconvrt_status clconv_emit(clconv_compiler *compiler, clconv_product product, const void **bytes,
                                       size_t *size, clconvrt_error *error);

/* Runs the source on its bound inputs through the LLVM reference, into one buffer for each output. */
CLCONV_API clconvrt_status clconv_evaluate(clconv_compiler *compiler, void *const *outputs,
                                           clconvrt_error *error);

typedef struct {
    int64_t first; /* the first element that is off by more than `allowed`, or -1 */
    int64_t count; /* how many are */
    double got;    /* at `first` */
    double wanted;
    double largest;
    double allowed;
} clconv_difference;

/* Holds an output against the reference's, within the accuracy that is promised for this source. */
CLCONV_API clconv_difference clconv_compare(const clconv_compiler *compiler, int output, const void *got,
                                            const void *wanted);

/* The name of the profile that the target "host" stands for on a device. */
CLCONV_API const char *clconv_target_of(const clconvrt_device_info *device);

#ifdef __cplusplus
}
#endif

#endif
