/* What `clconvc` and `clconv-run` share; it needs only the runtime. A failure prints its cause and exits. */
#ifndef CLI_COMMON_H
#define CLI_COMMON_H

#include <clconvrt.h>
#include <getopt.h>
#include <stdbool.h>

enum { EXIT_DIFFERENT = 1, EXIT_USAGE = 2, EXIT_UNSUPPORTED = 3, EXIT_DEVICE = 4 };

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* support.c */
_Noreturn void die(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
void print_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
void require(clconvrt_status status, const clconvrt_error *error);
void *allocate(size_t count, size_t size);
/* The caller frees it. */
char *string_printf(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Passes `status` on, if standard output took all that was printed. */
int finish(int status);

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

/* contents.c: exits if the file is a Git LFS pointer, a web page or an archive, and says which. */
void refuse_stand_in(const char *path, struct bytes file);

static inline const char *npy_type_code(clconvrt_type type)
{
    static const char *const codes[] = {"|b1", "|i1", "|u1", "<i2", "<i4", "<u4", "<i8", "<f2", "<f4", "<f8"};
    return codes[type];
}

/* settings.c: the options that say how a plan is run. */
struct settings {
    const char *device;
    const char *output_dir;
    const char *prepared; /* names of inputs, separated by commas */
    size_t threads;       /* 0 if not given */
    bool json;
    bool time_launches;
    bool no_cache;
    bool guard_buffers;
    bool names_outputs;
    struct {
        int position;
        int count;
    } turn; /* of this report among those on a plan's sizes */
};

enum {
    PLAIN_WORD = 1,
    INPUT = 256,
    OUTPUT_DIR,
    DEVICE,
    PREPARE,
    JSON,
    KERNELS,
    NO_CACHE,
    NAMED_OUTPUTS,
    THREADS,
    FIRST_OWN_OPTION
};

/* clang-format off */
#define COMMON_OPTIONS                                   \
    {"input", required_argument, NULL, INPUT},           \
    {"output-dir", required_argument, NULL, OUTPUT_DIR}, \
    {"device", required_argument, NULL, DEVICE},         \
    {"prepare", required_argument, NULL, PREPARE},       \
    {"json", no_argument, NULL, JSON},                   \
    {"kernels", no_argument, NULL, KERNELS},             \
    {"no-cache", no_argument, NULL, NO_CACHE},           \
    {"named-outputs", no_argument, NULL, NAMED_OUTPUTS}, \
    {"threads", required_argument, NULL, THREADS},       \
    {"help", no_argument, NULL, 'h'}
/* clang-format on */

/* Takes what getopt_long returned: notes a setting, exits on a mistake, and ignores any other option. */
void take_setting(struct settings *settings, int option, char **argv);
/* Heads a report on one of several sizes. */
void announce_size(const struct settings *settings, const char *size_name);
/* Splits `[NAME=]FILE`, and returns the file. `*name` is NULL, or for the caller to free. */
const char *split_input(const char *text, char **name);

/* npy.c: writes a file for each tensor into the output folder, together with `extra` unless that is NULL. */
void write_outputs(const struct settings *settings, const clconvrt_tensor *tensors, int count, void **values,
                   const struct output_file *extra);

/* session.c: a plan on a device. */
struct session {
    clconvrt_plan *plan;
    const clconvrt_plan_info *info;
    clconvrt_device *device;
    clconvrt_instance *instance;
};

/* Call it before any device is opened. */
void set_driver_defaults(void);
/* The caller frees it. NULL if the user has no such place, or wants none. */
char *cache_folder(const struct settings *settings);
/* Takes over the plan. */
struct session open_session(clconvrt_plan *plan, int size, const struct settings *settings);
void close_session(struct session session);
/* Exits if the plan has no such input. `name` need not end after `length`. */
int find_input(const clconvrt_plan_info *info, const char *name, size_t length);
void **allocate_values(const clconvrt_tensor *tensors, int count);
void free_values(void **values, int count);
/* Runs a session whose inputs are written, and returns its outputs. It warns of any overflow that they flag.
 */
void **run_once(struct session session);

/* json.c */
/* The bytes of the UTF-8 character at `at`, or 0 if it is not one. */
int character_bytes(const unsigned char *at);
void print_json_string(const char *text);
/* Ends the object of a report on one size. The first holds the others, so that there is one in all. */
void close_report_json(const struct settings *settings, const char *size_name);

/* timing.c: times a session whose inputs are written, and prints the report. */
void report_timing(struct session session, const struct settings *settings);

#endif
