/* libclconv compiles a `.seg` program, a model or a described convolution to a plan for libclconvrt.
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

/* The options are those of the command line, without their dashes: "target", "device", "entry" and so on.
 * One more, "cache-folder", names a folder that keeps native code for later compilations. */
CLCONV_API clconvrt_status clconv_set_option(clconv_compiler *compiler, const char *name, const char *value,
                                             clconvrt_error *error);
/* Sets a `size`, or a model's named dimension. */
CLCONV_API clconvrt_status clconv_define(clconv_compiler *compiler, const char *name, int64_t value,
                                         clconvrt_error *error);
/* The same with several values. Every combination of all the lists, 32 at most, is a size of one plan. */
CLCONV_API clconvrt_status clconv_define_list(clconv_compiler *compiler, const char *name,
                                              const int64_t *values, int count, clconvrt_error *error);
/* Gives an input a copy of `data`. If `tensor->name` is NULL, it is the next input that no name claims.
 * A plan needs only its `const` inputs, and those that settle a model's open dimensions. */
CLCONV_API clconvrt_status clconv_bind(clconv_compiler *compiler, const clconvrt_tensor *tensor,
                                       const void *data, clconvrt_error *error);
/* The same from the bytes of a `.npy` file or an ONNX `.pb` tensor. `name` may be NULL. */
CLCONV_API clconvrt_status clconv_bind_file(clconv_compiler *compiler, const char *name,
                                            const char *file_name, const void *bytes, size_t size,
                                            clconvrt_error *error);

/* A picture, and how its pixels become an input: each value is (pixel - mean) * scale. Set `struct_size` to
 * the size of the struct; what is left at 0 has its default. */
typedef struct {
    size_t struct_size;
    const char *file_name; /* for messages; may be NULL */
    int width;
    int height;
    const uint8_t *pixels; /* rows from the top, with a red, a green and a blue byte for each pixel */
    int resized_width;     /* for an input whose size is open; both 0 for the size of the picture */
    int resized_height;
    int crop;            /* keep the proportions by cutting off two edges, instead of stretching */
    int bgr;             /* the input wants blue first */
    const double *mean;  /* three, in the order of the input; NULL for 0, or 128 for an i8 input */
    const double *scale; /* three; NULL for 1, or 1/255 for a float input */
} clconv_picture;

/* Gives an input a copy of the picture, fitted to its size, layout and type. `name` may be NULL. */
CLCONV_API clconvrt_status clconv_bind_picture(clconv_compiler *compiler, const char *name,
                                               const clconv_picture *picture, clconvrt_error *error);

/* Lets the last function of a `.seg` file follow the source, in the same plan. Its first parameters take the
 * source's outputs, and any others become further inputs. Its size N is defined as "then.N". */
CLCONV_API clconvrt_status clconv_set_sequel(clconv_compiler *compiler, const char *file_name,
                                             const void *bytes, size_t size, clconvrt_error *error);

/* Hears of each step of a compilation as it starts: `done` of `total` are over. The last call has no `step`.
 */
typedef void clconv_progress(void *data, const char *step, int done, int total);
CLCONV_API void clconv_set_progress(clconv_compiler *compiler, clconv_progress *progress, void *data);

/* Hears of what is amiss but can be worked around, such as a damaged tuning record. */
typedef void clconv_warning(void *data, const char *message);
CLCONV_API void clconv_set_warning(clconv_compiler *compiler, clconv_warning *warning, void *data);

/* ---- Loading ---- */

/* The extension of `file_name` gives the format: `.seg`, `.onnx` or `.tflite`. A plan loads under any name,
 * so that its inputs can be bound in the same way. */
CLCONV_API clconvrt_status clconv_load(clconv_compiler *compiler, const char *file_name, const void *bytes,
                                       size_t size, clconvrt_error *error);

/* A dimension that is open is -1, and so is the rank of a tensor that has no shape. */
typedef struct {
    clconvrt_tensor tensor;
    const char *dimension_names[CLCONVRT_MAX_RANK]; /* for clconv_define; NULL where there is none */
} clconv_declaration;

/* Later releases add members at the end. */
typedef struct {
    int input_count;
    int output_count;
    const clconv_declaration *inputs;
    const clconv_declaration *outputs;
} clconv_interface;

/* What a `.seg` or `.onnx` file declares, also one that cannot be loaded until its inputs are known. It loads
 * nothing, and heeds only the option "entry". */
CLCONV_API clconvrt_status clconv_declare(clconv_compiler *compiler, const char *file_name, const void *bytes,
                                          size_t size, const clconv_interface **interface,
                                          clconvrt_error *error);

/* ---- Convolutions, described in place of a source ---- */

/* The names of the inputs, in order, and of the output. */
typedef enum {
    CLCONV_FORWARD,         /* x, w, bias -> y */
    CLCONV_DATA_GRADIENT,   /* dy, w -> dx */
    CLCONV_WEIGHT_GRADIENT, /* x, dy -> dw */
    CLCONV_BIAS_GRADIENT    /* dy -> dbias */
} clconv_direction;

/* O is output channels, I input channels, and S the spatial axes. */
typedef enum {
    CLCONV_WEIGHTS_OIS, /* [O, I / groups, S...]: ONNX and PyTorch */
    CLCONV_WEIGHTS_OSI, /* [O, S..., I / groups]: TFLite */
    CLCONV_WEIGHTS_ISO, /* [I / groups, S..., O]: TFLite's depthwise */
    CLCONV_WEIGHTS_SIO, /* [S..., I / groups, O]: TensorFlow */
    CLCONV_WEIGHTS_IOS  /* [I, O / groups, S...]: ONNX's and PyTorch's transposed */
} clconv_weight_layout;

typedef struct {
    int64_t size; /* of the input */
    int64_t kernel;
    int64_t stride;     /* 0 for 1 */
    int64_t dilation;   /* 0 for 1 */
    int64_t pad_before; /* a transposed convolution cuts its padding off the output */
    int64_t pad_after;
    int64_t output_padding; /* more points at the end of a transposed convolution's output */
} clconv_axis;

/* A tensor inside a larger buffer. Its input is then the buffer, as one dimension that ends with the last
 * element read. All zeros stands for a dense tensor. */
typedef struct {
    const int64_t *strides; /* in elements, one for each dimension; NULL for row-major */
    int64_t offset;         /* of element 0, 0, ... */
} clconv_storage;

typedef struct {
    int count;             /* 0 for a zero point of 0; else 1, or one for each channel */
    const int32_t *values; /* NULL to give them at run time, as an input of the tensor's type */
} clconv_zero_points;

typedef enum {
    CLCONV_REQUANTISE_NONE,        /* the result is the i32 sum */
    CLCONV_REQUANTISE_FIXED_POINT, /* bit for bit as TFLite */
    CLCONV_REQUANTISE_FLOAT        /* one f32 product, with halves rounded to even, as ONNX */
} clconv_requantisation;

#define CLCONV_MAX_SPATIAL 3

/* Set `struct_size` to the struct's size; what is left at 0 has its default. Later releases add members at
 * the end. */
typedef struct {
    size_t struct_size;
    const char *name; /* if given, the tensors are named "NAME.x" and so on */
    clconv_direction direction;

    int rank; /* spatial */
    clconv_axis axes[CLCONV_MAX_SPATIAL];
    int64_t batch;
    int64_t input_channels;
    int64_t output_channels;
    int64_t groups; /* 0 for 1 */
    int transposed;
    int has_bias;
    int const_weights; /* `w` and `bias` are compiled into the plan, so bind them before loading */

    clconvrt_type input_type;  /* 0 for f32 */
    clconvrt_type weight_type; /* 0 for the input's; with i8 or u8 it may be the other */
    clconvrt_type result_type; /* 0 for the input's, or i32 for integers that are not requantised */

    int channels_last; /* [batch, S..., channels], and not [batch, channels, S...] */
    clconv_weight_layout weight_layout;
    clconv_storage input_storage;
    clconv_storage weight_storage;
    clconv_storage gradient_storage; /* of `dy` */

    /* Those given at run time follow the other inputs: x_zero_point, w_zero_point, y_zero_point, scale. */
    clconv_zero_points input_zero_point;
    clconv_zero_points weight_zero_point; /* its channels are the output's */
    clconv_zero_points output_zero_point;
    clconv_requantisation requantisation;
    int scale_count;      /* 1, or one for each output channel */
    const double *scales; /* input scale * weight scale / output scale; NULL for an f32 input at run time */
    int32_t output_min;   /* both 0 for the whole range of the result's type */
    int32_t output_max;
} clconv_convolution;

/* Loads an array of independent convolutions as one program, with one output for each. Of several, one
 * without a name takes its position as its name. Nothing in the descriptions is needed after the call. */
CLCONV_API clconvrt_status clconv_load_convolutions(clconv_compiler *compiler,
                                                    const clconv_convolution *convolutions, int count,
                                                    clconvrt_error *error);

/* ---- Inputs and outputs ---- */

typedef struct {
    clconvrt_tensor tensor;
    int is_const;     /* compiled into the plan; the others are the plan's inputs, in this order */
    const void *data; /* NULL until bound or filled */
} clconv_input;

/* How a picture was fitted to its input. Later releases add members at the end. */
typedef struct {
    int picture_width;
    int picture_height;
    int input_width;
    int input_height;
    double left; /* the part of the picture that the input shows, in the picture's pixels */
    double top;
    double width;
    double height;
} clconv_view;

/* Of one size. Later releases add members at the end. */
typedef struct {
    int input_count;
    int output_count;
    const clconv_input *inputs;
    const clconvrt_tensor *outputs;
    int size_count;
    int size_index;          /* also in the plan */
    const char *size_name;   /* as "W=160"; empty if there is only one */
    int takes_inputs;        /* all that were bound have this size's shapes */
    const clconv_view *view; /* of the first input that was given a picture; NULL if none was */
} clconv_signature;

/* Of the selected size. NULL before a source is loaded. */
CLCONV_API const clconv_signature *clconv_describe(const clconv_compiler *compiler);
/* Loading selects the first size that takes the bound inputs, or the one that suits a picture best. The plan,
 * its C and clconv_fill_inputs cover every size. All other calls concern the selected one. */
CLCONV_API clconvrt_status clconv_select_size(clconv_compiler *compiler, int index, clconvrt_error *error);
/* Gives seeded values to the inputs that have none: floats in -1..1, and integers over their whole range. */
CLCONV_API clconvrt_status clconv_fill_inputs(clconv_compiler *compiler, uint64_t seed,
                                              clconvrt_error *error);

/* ---- Tuning ---- */

/* Lets the records of a tuning file overrule the cost model. Add any number of files, before the first result
 * is asked for. What cannot be used gives a warning, and the default schedule. */
CLCONV_API clconvrt_status clconv_add_tuning(clconv_compiler *compiler, const char *file_name,
                                             const void *bytes, size_t size, clconvrt_error *error);
/* Merges the sound records that were added into the file at `path`, or creates it. It needs no source. */
CLCONV_API clconvrt_status clconv_save_tuning(clconv_compiler *compiler, const char *path,
                                              clconvrt_error *error);

#define CLCONV_DEFAULT_BUDGET 300.0

/* Set `struct_size` to the struct's size; what is left at 0 has its default. */
typedef struct {
    size_t struct_size;
    const char *file; /* the search starts from its records, and adds to them */
    double budget;    /* in seconds; 0 for the default */
    int shard;        /* from 0 */
    int shard_count;
    /* Gets each line of progress, and NULL several times a second. Once it returns non-zero, the search
     * confirms what it has found, saves it and ends. */
    int (*progress)(void *data, const char *line);
    void *data;
} clconv_tune_options;

/* Later releases add members at the end. */
typedef struct {
    double speedup; /* of the whole run over the default, in the last race between them */
    double seconds;
    int timed;       /* candidates */
    int rejected;    /* for a wrong result, a crash or a hang */
    int records;     /* that the file now has for this source */
    int is_complete; /* no candidate was left to try */
} clconv_tune_summary;

/* Searches for faster schedules for the loaded source, whose inputs must all have values. Add the file to
 * a compiler to use them. `summary` may be NULL.
 *
 * The driver runs in forked children, so that its crashes cost nothing. Drivers do not survive a fork, so
 * this process must not have opened an OpenCL device yet, as compiling for the target "host" does. */
CLCONV_API clconvrt_status clconv_tune(clconv_compiler *compiler, const clconv_tune_options *options,
                                       const clconv_tune_summary **summary, clconvrt_error *error);

/* Of a whole device. Later releases add members at the end. */
typedef struct {
    double launch_seconds; /* of one that waits for the launch before */
    double float_products; /* these three for each second */
    double byte_products;
    double memory_bytes;
} clconv_rates;

/* Measures the device, and keeps its rates in the tuning file at `path`, where they correct the machine model
 * of whatever is compiled or tuned with that file. It needs no source, and forks as `clconv_tune` does.
 * `rates` may be NULL. */
CLCONV_API clconvrt_status clconv_calibrate(clconv_compiler *compiler, const char *path,
                                            const clconv_rates **rates, clconvrt_error *error);

/* ---- Results ---- */

typedef enum {
    CLCONV_PLAN,
    CLCONV_OPENCL,
    CLCONV_IR,      /* the source in normal form, as `.seg` text */
    CLCONV_LLVM,    /* the reference */
    CLCONV_DUMP,    /* the IR after the pass that the option "dump-after" names */
    CLCONV_EXPLAIN, /* each kernel's algorithm, schedule and memory */
    CLCONV_EXPLAIN_JSON,
    CLCONV_ASSEMBLY /* of each native kernel, to read */
} clconv_product;

/* All but a plan are text, and are followed by a zero byte. */
CLCONV_API clconvrt_status clconv_emit(clconv_compiler *compiler, clconv_product product, const void **bytes,
                                       size_t *size, clconvrt_error *error);

/* The plan as C, with typed functions to create, run and free it: the texts of `NAME.h` and `NAME.c`. The
 * functions' names start with `name`, made into an identifier. */
CLCONV_API clconvrt_status clconv_emit_c(clconv_compiler *compiler, const char *name, const char **header,
                                         const char **source, clconvrt_error *error);

/* The selected size as native code that needs no library of ours: the contents of `NAME.h` and `NAME.o`.
 * This and CLCONV_ASSEMBLY choose the device "native"; to ask for another result first, set that option. */
CLCONV_API clconvrt_status clconv_emit_object(clconv_compiler *compiler, const char *name,
                                              const char **header, const void **object, size_t *size,
                                              clconvrt_error *error);

/* Later releases add members at the end. */
typedef struct {
    const char *layer;  /* the name of the layer that it stores, or prepares for */
    const char *shapes; /* of all the layers that it computes, for people to read */
    const char *algorithm;
    clconvrt_type operand_type; /* of its products; i8 stands for all integers */
    uint64_t macs;              /* as executed */
    uint64_t bytes;             /* of all the arrays that it reads or writes, each counted once */
    uint64_t live_bytes;        /* of the arena, while it runs */
} clconv_launch;

/* What the plan's launch of this index does. It needs a source; a plan does not hold these facts. */
CLCONV_API clconvrt_status clconv_describe_launch(clconv_compiler *compiler, int index,
                                                  const clconv_launch **launch, clconvrt_error *error);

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

/* Holds an output against the reference's, within the accuracy that is promised for this source.
 * The count is -1 if there is no such output. */
CLCONV_API clconv_difference clconv_compare(const clconv_compiler *compiler, int output, const void *got,
                                            const void *wanted);

/* Makes every layer that the plan stores an output, in running order, so that comparing them finds the
 * first that differs. The signature changes, and the next plan is compiled afresh, for the selected
 * size alone. */
CLCONV_API clconvrt_status clconv_expose_layers(clconv_compiler *compiler, clconvrt_error *error);

/* The name of the profile that the target "host" stands for on a device. */
CLCONV_API const char *clconv_target_of(const clconvrt_device_info *device);

#ifdef __cplusplus
}
#endif

#endif
