/* What the parts of the `clconvc` command share. On a failure they print the cause and exit. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <clconv.h>
#include <stdbool.h>

enum { EXIT_DIFFERENT = 1, EXIT_USAGE = 2, EXIT_UNSUPPORTED = 3, EXIT_DEVICE = 4 };

struct arguments {
    clconv_compiler *compiler; /* has been given the options and inputs */
    const char *source;
    const char *output;
    const char *output_dir;
    const char *emit;
    const char *device;
    bool json;
    bool dump;
};

/* arguments.c: `argv[0]` is the command. */
struct arguments parse_arguments(int argc, char **argv);
_Noreturn void show_help(void);

/* support.c */
_Noreturn void die(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
void require(clconvrt_status status, const clconvrt_error *error);
void *allocate(size_t count, size_t size);
/* The caller frees it. */
char *string_printf(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* files.c */
struct bytes {
    void *data;
    size_t size;
};

/* A file to write: a header, then a body. */
struct output_file {
    const char *path;
    struct bytes parts[2];
};

struct bytes read_file(const char *path);
/* No file is replaced until all are written in full. */
void write_files(const struct output_file *files, int count);
void make_directories(const char *path);

/* npy.c: the caller frees it. */
struct bytes npy_header(const clconvrt_tensor *tensor);

/* deploy.c: a compiler's plan on a device, with its inputs written. */
struct deployment {
    clconvrt_plan *plan;
    clconvrt_device *device;
    clconvrt_instance *instance;
};

struct deployment deploy(const struct arguments *arguments, bool guard_buffers);
void undeploy(struct deployment deployment);
void **allocate_outputs(const clconv_signature *signature);
void free_outputs(const clconv_signature *signature, void **outputs);
/* On the chosen device, or on the reference. */
void **compute_outputs(const struct arguments *arguments, bool guard_buffers);

/* The commands return the exit status. */
int compile_command(const struct arguments *arguments);
int run_command(const struct arguments *arguments);
int check_command(const struct arguments *arguments);
int bench_command(const struct arguments *arguments);
int explain_command(const struct arguments *arguments);
int devices_command(const struct arguments *arguments);

#endif
