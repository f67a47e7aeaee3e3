/* libclconvrt loads a plan made by the compiler and runs it on an OpenCL device, or as native code.
 *
 * Every call that can fail returns a status and, if `error` is not NULL, describes the failure there.
 * The library has no global state but a lock. Use each instance from one thread at a time; plans and devices
 * may be shared, and must outlive their instances. */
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

/* Of one size of a plan. Later releases add members at the end. */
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
    int size_count;
    int size_index;
    const char *size_name; /* as "W=160"; empty if the plan has only one */
    int is_native;         /* it holds machine code, for the device CLCONVRT_NATIVE, and no OpenCL C */
} clconvrt_plan_info;

/* A plan that was compiled to watch for overflow in half precision has a last output of this name. It holds a
 * bool for each launch, which is true if a value in it was too large for a half. */
#define CLCONVRT_OVERFLOW_OUTPUT "clconv.overflow"
/* Under the option `true-shapes`, an output that ends in a filler has a companion with this before its name.
 * That holds the sizes of its real part, as i64. */
#define CLCONVRT_SHAPE_PREFIX "clconv.shape."

/* Whether `bytes` start as a plan does. */
CLCONV_API int clconvrt_is_plan(const void *bytes, size_t size);
/* Copies what it needs from `bytes`. */
CLCONV_API clconvrt_status clconvrt_plan_load(const void *bytes, size_t size, clconvrt_plan **plan,
                                              clconvrt_error *error);
/* Copies nothing: `bytes` must start at a multiple of 8, and outlive the plan. */
CLCONV_API clconvrt_status clconvrt_plan_borrow(const void *bytes, size_t size, clconvrt_plan **plan,
                                                clconvrt_error *error);
CLCONV_API clconvrt_status clconvrt_plan_load_file(const char *path, clconvrt_plan **plan,
                                                   clconvrt_error *error);
CLCONV_API const clconvrt_plan_info *clconvrt_plan_describe(const clconvrt_plan *plan);
CLCONV_API void clconvrt_plan_free(clconvrt_plan *plan);

/* A plan may hold several sizes, which share their weights. By itself it stands for the first. This gives any
 * one, to describe or to create an instance from, or NULL if there is no such size. Do not free it. */
CLCONV_API const clconvrt_plan *clconvrt_plan_at_size(const clconvrt_plan *plan, int index);
/* The first size whose inputs have these shapes; a failure lists the sizes. `shapes` has a tensor for each
 * input, of which only `rank` and `dims` count. A negative rank fits any shape. */
CLCONV_API clconvrt_status clconvrt_plan_find_size(const clconvrt_plan *plan, const clconvrt_tensor *shapes,
                                                   int *index, clconvrt_error *error);

/* ---- Devices ---- */

typedef struct clconvrt_device clconvrt_device;

/* Later releases add members at the end. */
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
    size_t argument_bytes; /* of one kernel */
    int is_native;
} clconvrt_device_info;

/* Selects this machine's CPU, without a driver. It is not counted among the devices, and has no index. */
#define CLCONVRT_NATIVE "native"

/* Fails, with the reason, if there is no driver or no device. */
CLCONV_API clconvrt_status clconvrt_device_count(int *count, clconvrt_error *error);
/* `selector` is an index or part of a name, in any case. NULL picks the first GPU, or else device 0. */
CLCONV_API clconvrt_status clconvrt_device_open(const char *selector, clconvrt_device **device,
                                                clconvrt_error *error);
/* Works in the caller's cl_context, which it retains, on one of that context's cl_device_ids. */
CLCONV_API clconvrt_status clconvrt_device_adopt(void *context, void *device_id, clconvrt_device **device,
                                                 clconvrt_error *error);
CLCONV_API const clconvrt_device_info *clconvrt_device_describe(const clconvrt_device *device);
CLCONV_API void clconvrt_device_close(clconvrt_device *device);

/* ---- Threads, for a model that was compiled to an object ---- */

#ifndef CLCONV_THREADS
#define CLCONV_THREADS
typedef void clconv_task(void *data, size_t first, size_t end);
typedef struct clconv_threads {
    /* Calls `task` on ranges that together cover 0 up to `count` once, and returns when all are done. */
    void (*parallel_for)(void *pool, clconv_task *task, void *data, size_t count);
    void *pool;
} clconv_threads;
#endif

/* A count that borrows the threads of the process's OpenMP library, which would otherwise spin on the cores
 * that ours need. If no such library is loaded, it means 0. */
#define CLCONVRT_OPENMP_THREADS ((size_t)-1)

/* `count` includes the thread that calls `parallel_for`; 0 is one for each core that this thread may use.
 * While they are busy for one caller, another works alone. They do not survive a fork. */
CLCONV_API clconvrt_status clconvrt_threads_create(size_t count, clconv_threads **threads,
                                                   clconvrt_error *error);
CLCONV_API void clconvrt_threads_free(clconv_threads *threads);

/* ---- Instances: a plan built for a device, with its buffers ---- */

typedef struct clconvrt_instance clconvrt_instance;

/* Start from CLCONVRT_OPTIONS_INIT. Later releases add members at the end. */
typedef struct {
    size_t struct_size;
    /* For testing kernels: buffers start as NaN between guard zones, and a wait fails if one was written. */
    int guard_buffers;
    /* Lets clconvrt_describe_launch give times. */
    int time_launches;
    /* Where built programs are kept for a quick start; it is created if need be. NULL keeps none. */
    const char *cache_folder;
    /* The caller's in-order cl_command_queue on this device, or NULL for a queue of the instance's own. */
    void *queue;
    /* Above 0 asks that the instance's own queue go before the device's other work, and below 0 after it, as
     * after the screen's. It is a hint, for drivers with cl_khr_priority_hints. */
    int priority;
    /* The device is set going after every so many launches, while the rest are enqueued. 0 is 16 on a GPU; a
     * negative number waits for the last. */
    int flush_every;
    /* Only a run's last launch gets an event, unless launches are timed. That spares the driver work, but an
     * earlier job that it kills may then go unnoticed. */
    int last_event_only;
    int reserved; /* leave it 0; a later member would otherwise lie in padding */
    /* On the native device, as for clconvrt_threads_create. Each instance has its own. */
    size_t threads;
} clconvrt_options;

#define CLCONVRT_OPTIONS_INIT                                     \
    {                                                             \
        sizeof(clconvrt_options), 0, 0, NULL, NULL, 0, 0, 0, 0, 0 \
    }

/* `options` may be NULL. */
CLCONV_API clconvrt_status clconvrt_instance_create(const clconvrt_plan *plan, const clconvrt_device *device,
                                                    const clconvrt_options *options,
                                                    clconvrt_instance **instance, clconvrt_error *error);
CLCONV_API void clconvrt_instance_free(clconvrt_instance *instance);

/* Turns the instance to another size of its plan, and builds that size's kernels the first time. It waits for
 * a run. Outputs lose their values, and so does an input whose shape changes, unless its buffer is bound. */
CLCONV_API clconvrt_status clconvrt_select_size(clconvrt_instance *instance, int index,
                                                clconvrt_error *error);
/* Finds the size for these shapes and selects it. `*info`, unless that is NULL, then describes the outputs.
 */
CLCONV_API clconvrt_status clconvrt_fit_inputs(clconvrt_instance *instance, const clconvrt_tensor *shapes,
                                               const clconvrt_plan_info **info, clconvrt_error *error);

/* ---- Running ---- */

/* Writes the inputs, runs, and reads the outputs. An input that is NULL keeps the value that it has, and an
 * output that is NULL is not read. */
CLCONV_API clconvrt_status clconvrt_run(clconvrt_instance *instance, const void *const *inputs,
                                        void *const *outputs, clconvrt_error *error);

/* The steps of a run. An input keeps its value until it is written again; `size` must be the tensor's. */
CLCONV_API clconvrt_status clconvrt_write_input(clconvrt_instance *instance, int index, const void *data,
                                                size_t size, clconvrt_error *error);
/* Starts a run and returns. Several may be queued. On the native device it returns when the run is over. */
CLCONV_API clconvrt_status clconvrt_enqueue(clconvrt_instance *instance, clconvrt_error *error);
/* Whether a wait would return at once. The wait still has to tell whether the run succeeded. */
CLCONV_API int clconvrt_is_finished(const clconvrt_instance *instance);
CLCONV_API clconvrt_status clconvrt_wait(clconvrt_instance *instance, clconvrt_error *error);
/* Waits first. */
CLCONV_API clconvrt_status clconvrt_read_output(clconvrt_instance *instance, int index, void *data,
                                                size_t size, clconvrt_error *error);

/* For an input that seldom changes. The launches that depend on it alone, such as those that reorder it,
 * are made in the next run, and then skipped until the input is written, mapped, bound or prepared again.
 * Their results take memory beyond the arena. */
CLCONV_API clconvrt_status clconvrt_prepare_input(clconvrt_instance *instance, int index,
                                                  clconvrt_error *error);

/* ---- Tensors without copies ---- */

/* The tensor's own memory, to fill or to read. The pointer is valid until the next run is enqueued, or
 * the tensor is given to another call. Mapping an output waits first. */
CLCONV_API clconvrt_status clconvrt_map_input(clconvrt_instance *instance, int index, void **data,
                                              clconvrt_error *error);
CLCONV_API clconvrt_status clconvrt_map_output(clconvrt_instance *instance, int index, const void **data,
                                               clconvrt_error *error);

/* Puts the caller's cl_mem in the tensor's place, and retains it. It must belong to the device's context,
 * start at a multiple of 64 bytes, and overlap no other tensor unless both are inputs. Kernels must be
 * able to read an input and to write an output, and to read an output too if the plan computes more from it.
 * It must hold the tensor at the largest of the plan's sizes.
 *
 * On the native device the buffer is plain memory, aligned for its elements, which must outlast its use. */
CLCONV_API clconvrt_status clconvrt_bind_input(clconvrt_instance *instance, int index, void *buffer,
                                               clconvrt_error *error);
CLCONV_API clconvrt_status clconvrt_bind_output(clconvrt_instance *instance, int index, void *buffer,
                                                clconvrt_error *error);

/* ---- Launches ---- */

typedef struct {
    const char *name; /* of the array that it computes */
    size_t groups;
    size_t group_size;          /* below the plan's if the driver allows no more */
    int is_skipped;             /* by the next run, because its input is prepared */
    uint64_t nanoseconds;       /* of its last run; 0 without `time_launches`, or before a wait */
    uint64_t start_nanoseconds; /* on the device's clock; 0 likewise */
} clconvrt_launch_info;

CLCONV_API clconvrt_status clconvrt_describe_launch(const clconvrt_instance *instance, int index,
                                                    clconvrt_launch_info *info, clconvrt_error *error);

#ifdef __cplusplus
}
#endif

#endif
