/* What the parts of the `clconvc` command share. On a failure they print the cause and exit. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include "cli/picture.h"

#include <clconv.h>

/* The texts of the options for pictures, or NULL. */
struct picture_options {
    const char *size;
    const char *mean;
    const char *scale;
    const char *output;
    const char *range;
    bool crop;
    bool bgr;
};

struct arguments {
    clconv_compiler *compiler; /* has been given the options and inputs */
    const char *source;
    const char *output;
    const char *emit;
    const char *tuning;
    bool calibrates;
    const char *budget;
    const char *shard;
    const char *html;
    const char *top;
    const char *labels;
    const char *boxes;
    const char *least_score;
    struct picture_options picture;
    struct pixels photo; /* the last input that is a picture */
    int picture_count;
    struct settings settings;
    bool is_plan; /* the source, once it is loaded */
    bool dump;
    bool has_head;
};

/* arguments.c: `argv[0]` is the command. */
/* Its warnings go to standard error. */
clconv_compiler *new_compiler(void);
/* Prints a warning, and adds one to the int at `count` unless that is NULL. */
void pass_on_warning(void *count, const char *message);
/* Lets the compiler keep native code, if the settings allow. */
void use_cache(const struct arguments *arguments);
struct arguments parse_arguments(int argc, char **argv);
_Noreturn void show_help(void);

/* inputs.c: each is `[NAME=]FILE`. */
void bind_inputs(struct arguments *arguments, const char *const *inputs, int count);

/* numbers.c */
/* Reads up to `most` numbers or quotients, with commas between. Returns how many, or 0 for any other text. */
int read_numbers(const char *text, double *numbers, int most);
size_t element_count(const clconvrt_tensor *tensor);
double element_at(clconvrt_type type, const void *values, size_t index);

/* labels.c */
struct labels {
    size_t count;       /* empty lines at the end are no labels */
    const char **names; /* pointers into `text` */
    char *text;
};

struct labels read_labels(const char *path);
void free_labels(struct labels labels);

/* classes.c and drawing.c are prepared before a run, so that a mistake shows at once. */
struct classes {
    size_t shown;
    size_t count;
    struct labels labels; /* none, or `count` */
};

struct classes prepare_classes(const struct arguments *arguments, const clconvrt_tensor *output);
/* Takes over `classes`. */
void print_classes(struct classes classes, clconvrt_type type, const void *values, bool as_json);

struct drawing {
    int width;
    int height;
    size_t column_step; /* in elements */
    size_t colour_step; /* 0 for grey */
    bool bgr;
    double range[2]; /* black and white; equal for the least and the greatest value */
};

struct drawing prepare_drawing(const struct arguments *arguments, const clconvrt_tensor *output);
/* A PNG file, for the caller to free. */
struct bytes draw(struct drawing drawing, const clconvrt_tensor *output, const void *values);

/* The plan takes those that are not compiled into it. It is inline for bench/, which links no more of this.
 */
static inline void write_bound_inputs(struct session session, const clconv_signature *signature)
{
    clconvrt_error error;
    for (int i = 0, written = 0; i < signature->input_count; i++) {
        const clconv_input *input = &signature->inputs[i];
        if (!input->is_const)
            require(clconvrt_write_input(session.instance, written++, input->data,
                                         clconvrt_tensor_bytes(&input->tensor), &error),
                    &error);
    }
}

/* deploy.c */
/* The compiler's plan on a device, with its inputs written. */
struct session deploy(const struct arguments *arguments, bool guard_buffers);
bool wants_reference(const struct arguments *arguments);
void **evaluate_reference(const struct arguments *arguments);
/* On the chosen device, or on the reference. */
void **compute_outputs(const struct arguments *arguments, bool guard_buffers);

/* sizes.c */
/* Performs a command at each size that takes the inputs, from the selected one on, until it fails. */
int at_each_size(const struct arguments *arguments, int (*perform)(const struct arguments *arguments));
/* Exits unless the inputs pick one size. `subject` is what shows only one. */
void require_one_size(const struct arguments *arguments, const char *subject);

/* The commands return the exit status. */
int compile_command(const struct arguments *arguments);
int run_command(const struct arguments *arguments);
int check_command(const struct arguments *arguments);
int explain_command(const struct arguments *arguments);
int devices_command(const struct arguments *arguments);

#endif
