/* libclconvrt loads a plan made by the compiler and runs it on an OpenCL device.
 *
 * Every call that can fail returns a status and, if `error` is not NULL, describes the failure there.
 * The library keeps no global state. Use each instance from one thread at a time; plans and devices may
 * be shared, and must outlive their instances. */
#ifndef CLCONVRT_H
#define CLCONVRT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CLCONV_API __attribute__((visibility("default")))

typedef enum {
    CLCONVRT_OK = 0,
    CLCONVRT_BAD_INPUT = 2,
    CLCONVRT_UNSUPPORTED = 3, /* valid, but unsupported or over a limit */
    CLCONVRT_DEVICE_FAILURE = 4,
    CLCONVRT_NO_MEMORY = 5,
    CLCONVRT_INTERNAL = 6 /* a bug in clconvc */
} clconvrt_status;

typedef struct {
    clconvrt_status status;
    char message[2048];
} clconvrt_error;

/* ---- Tensors ---- */

/* A bool is one byte, 0 or 1. */
typedef enum {
    CLCONVRT_BOOL,
    CLCONVRT_I8,
    CLCONVRT_U8,
    CLCONVRT_I16,
    CLCONVRT_I32,
    CLCONVRT_U32,
    CLCONVRT_I64,
    CLCONVRT_F16,
    CLCONVRT_F32,
    CLCONVRT_F64
} clconvrt_type;

#define CLCONVRT_MAX_RANK 16

/* Elements are dense, in row-major order. */
typedef struct {
    const char *name;
    clconvrt_type type;
    int rank;
    int64_t dims[CLCONVRT_MAX_RANK];
} clconvrt_tensor;

CLCONV_API const char *clconvrt_type_name(clconvrt_type type);
CLCONV_API size_t clconvrt_type_bytes(clconvrt_type type);
/* 0 for a tensor that is empty or cannot exist. */
CLCONV_API size_t clconvrt_tensor_bytes(const clconvrt_tensor *tensor);

/* ---- Plans ---- */

typedef struct clconvrt_plan clconvrt_plan;

typedef struct {
    const char *target;
    int input_count;
    int output_count;
    const clconvrt_tensor *inputs;
    const clconvrt_tensor *outputs;
    int launch_count;
    uint64_t macs;
    uint64_t weight_bytes;
    uint64_t arena_bytes;
} clconvrt_plan_info;

/* Whether `bytes` start as a plan does. */
CLCONV_API int clconvrt_is_plan(const void *bytes, size_t size);
/* Copies what it needs from `bytes`. */
CLCONV_API clconvrt_status clconvrt_plan_load(const void *bytes, size_t size, clconvrt_plan **plan,
                                              clconvrt_error *error);
CLCONV_API clconvrt_status clconvrt_plan_load_file(const char *path, clconvrt_plan **plan,
                                                   clconvrt_error *error);
CLCONV_API const clconvrt_plan_info *clconvrt_plan_describe(const clconvrt_plan *plan);
CLCONV_API void clconvrt_plan_free(clconvrt_plan *plan);

/* ---- Devices ---- */

typedef struct clconvrt_device clconvrt_device;

typedef struct {
    const char *name;
    const char *platform;
    const char *version;
    const char *driver;
    const char *extensions;
    int is_cpu;
    int compute_units;
    int float_lanes; /* the native vector width */
    size_t max_group_size;
    uint64_t local_bytes;
} clconvrt_device_info;

/* Fails, with the reason, if there is no driver or no device. */
CLCONV_API clconvrt_status clconvrt_device_count(int *count, clconvrt_error *error);
/* `selector` is an index or part of a name, in any case. NULL picks the first GPU, or else device 0. */
CLCONV_API clconvrt_status clconvrt_device_open(const char *selector, clconvrt_device **device,
                                                clconvrt_error *error);
CLCONV_API const clconvrt_device_info *clconvrt_device_describe(const clconvrt_device *device);
CLCONV_API void clconvrt_device_close(clconvrt_device *device);

/* ---- Instances: a plan built for a device, with its buffers ---- */

typedef struct clconvrt_instance clconvrt_instance;

/* Start from CLCONVRT_OPTIONS_INIT. Later releases add members at the end. */
typedef struct {
    size_t struct_size;
    /* For testing kernels: buffers start as NaN between guard zones, and a wait fails if one was written. */
    int guard_buffers;
} clconvrt_options;

#define CLCONVRT_OPTIONS_INIT       \
    {                               \
        sizeof(clconvrt_options), 0 \
    }

/* `options` may be NULL. */
CLCONV_API clconvrt_status clconvrt_instance_create(const clconvrt_plan *plan, const clconvrt_device *device,
                                                    const clconvrt_options *options,
                                                    clconvrt_instance **instance, clconvrt_error *error);
CLCONV_API void clconvrt_instance_free(clconvrt_instance *instance);

/* Writes every input, runs, and reads every output. */
CLCONV_API clconvrt_status clconvrt_run(clconvrt_instance *instance, const void *const *inputs,
                                        void *const *outputs, clconvrt_error *error);

/* The steps of a run. An input keeps its value until it is written again; `size` must be the tensor's. */
CLCONV_API clconvrt_status clconvrt_write_input(clconvrt_instance *instance, int index, const void *data,
                                                size_t size, clconvrt_error *error);
CLCONV_API clconvrt_status clconvrt_enqueue(clconvrt_instance *instance, clconvrt_error *error);
CLCONV_API clconvrt_status clconvrt_wait(clconvrt_instance *instance, clconvrt_error *error);
CLCONV_API clconvrt_status clconvrt_read_output(clconvrt_instance *instance, int index, void *data,
                                                size_t size, clconvrt_error *error);

#ifdef __cplusplus
}
#endif

#endif
