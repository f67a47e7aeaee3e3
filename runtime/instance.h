#ifndef RUNTIME_INSTANCE_H
#define RUNTIME_INSTANCE_H

#include "runtime/device.h"
#include "runtime/native.h"

/* A buffer full of this byte holds NaN in every float type. */
enum { GUARD_BYTES = 4096, GUARD_FILL = 0xFF };

enum preparation {
    UNPREPARED, /* every run makes the launches that depend on this input alone */
    STALE,      /* the next run makes them */
    PREPARED,
};

struct buffer {
    void *memory; /* a cl_mem, unless the device is native; NULL if empty, and for what is not prepared */
    void *mapping;
    bool has_value;               /* an output has one from a run that is not known to have failed */
    bool is_bound;                /* it is the caller's */
    enum preparation preparation; /* of an input */
};

struct launch {
    cl_kernel kernel;
    size_t group_size;
    cl_event event; /* of the last time that it was enqueued, until a wait has seen how it ended */
    cl_ulong start; /* in nanoseconds */
    cl_ulong end;
};

struct image {
    cl_mem buffer;
    cl_mem memory; /* NULL unless the argument is an image on this device */
};

/* What is built for one size. */
struct kernels {
    cl_program program;
    struct native_code native;
    struct launch *launches; /* NULL until it is built */
    struct image *images;    /* for each of the plan's arguments */
};

struct clconvrt_instance {
    const clconvrt_plan *plan; /* at the selected size */
    const clconvrt_device *device;
    const struct opencl *cl;
    cl_command_queue queue;  /* on an OpenCL device */
    clconv_threads *threads; /* on the native one */
    struct kernels *kernels; /* for each size */
    struct launch *launches; /* of the selected size */
    struct buffer *buffers;  /* numbered as in the plan, with room for any size */
    char *cache_folder;
    size_t guard;         /* bytes before and after the contents of each buffer */
    uint32_t flush_every; /* launches; 0 for never */
    bool times_launches;
    bool watches_launches; /* each by an event; the last always is */
    bool arguments_are_set;
    bool is_running; /* a run has been enqueued since the last wait */
};

/* buffer.c */
clconvrt_status create_buffer(clconvrt_instance *instance, uint32_t number, clconvrt_error *error);
void release_buffer(clconvrt_instance *instance, uint32_t number);
/* Writes after the guard zone. The others take a place `at` that counts it. */
cl_int write_buffer(const clconvrt_instance *instance, uint32_t number, size_t size, const void *data);
cl_int read_buffer(const clconvrt_instance *instance, uint32_t number, size_t at, size_t size, void *data);
cl_int fill_guard(const clconvrt_instance *instance, uint32_t number, size_t at, size_t size);
cl_int map_buffer(clconvrt_instance *instance, uint32_t number, cl_map_flags flags, size_t at, size_t size);
clconvrt_status unmap_buffer(clconvrt_instance *instance, uint32_t number, clconvrt_error *error);

/* instance.c */
/* Does nothing if that size is built already. */
clconvrt_status build_size(clconvrt_instance *instance, const clconvrt_plan *size, clconvrt_error *error);
/* Points the kernels at the buffers, if one has changed. */
clconvrt_status set_arguments(clconvrt_instance *instance, clconvrt_error *error);

#endif
