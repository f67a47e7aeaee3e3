/* Options, and the target that they name. */
#include "lib/driver/compiler.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void set_target(clconv_compiler *compiler, const char *value)
{
    compiler->target = strcmp(value, "host") != 0 ? target_named(&compiler->cx, value).name : NULL;
}

static void set_device(clconv_compiler *compiler, const char *value)
{
    compiler->device = value;
}

static void set_entry(clconv_compiler *compiler, const char *value)
{
    compiler->source.text.entry = value;
}

static void set_dump_after(clconv_compiler *compiler, const char *value)
{
    require_pass_name(&compiler->cx, value);
    compiler->options.dump_after = value;
}

static int choice_of(struct context *cx, const char *option, const char *value, const char *const *names,
                     int count)
{
    struct text choices = {cx};
    for (int i = 0; i < count; i++) {
        if (!strcmp(names[i], value))
            return i;
        text_printf(&choices, "%s%s", i ? ", " : "", names[i]);
    }
    fail(cx, FAULT_INPUT, "unknown %s '%s'; the choices: %s", option, value, choices.bytes);
}

static void set_algorithm(clconv_compiler *compiler, const char *value)
{
    static const char *const names[] = {ALGORITHM_NAMES, "no-winograd"};
    int choice = choice_of(&compiler->cx, "algorithm", value, names, COUNT_OF(names));
    compiler->options.avoids_winograd = choice == COUNT_OF(names) - 1;
    compiler->options.algorithm = compiler->options.avoids_winograd ? ALGORITHM_AUTO : (enum algorithm)choice;
}

static void set_atomics(clconv_compiler *compiler, const char *value)
{
    static const char *const names[] = {ATOMICS_NAMES};
    compiler->options.atomics =
        (enum atomics)choice_of(&compiler->cx, "atomics", value, names, COUNT_OF(names));
}

static void set_precision(clconv_compiler *compiler, const char *value)
{
    static const char *const names[] = {"f32", "f16", "f16-fast"};
    int choice = choice_of(&compiler->cx, "precision", value, names, COUNT_OF(names));
    compiler->options.half_precision = choice;
    compiler->options.sums_in_halves = choice == COUNT_OF(names) - 1;
}

static void set_requantise(clconv_compiler *compiler, const char *value)
{
    static const char *const names[] = {"exact", "float"};
    compiler->options.requantises_in_floats =
        choice_of(&compiler->cx, "requantise", value, names, COUNT_OF(names));
}

static void keep_in_f32(clconv_compiler *compiler, const char *value)
{
    PUSH(&compiler->cx, compiler->options.kept_in_f32, value);
}

static void set_overflow(clconv_compiler *compiler, const char *value)
{
    static const char *const names[] = {"ignore", "watch"};
    compiler->options.watches_overflow = choice_of(&compiler->cx, "overflow", value, names, COUNT_OF(names));
}

static bool says_yes(clconv_compiler *compiler, const char *option, const char *value)
{
    static const char *const names[] = {"no", "yes"};
    return choice_of(&compiler->cx, option, value, names, COUNT_OF(names));
}

static void set_follow_links(clconv_compiler *compiler, const char *value)
{
    compiler->source.follows_links = says_yes(compiler, "follow-links", value);
}

static void set_true_shapes(clconv_compiler *compiler, const char *value)
{
    compiler->gives_true_shapes = says_yes(compiler, "true-shapes", value);
}

static void set_head(clconv_compiler *compiler, const char *value)
{
    static const char *const names[] = {HEAD_NAMES};
    compiler->head = (enum head_kind)choice_of(&compiler->cx, "head", value, names, COUNT_OF(names));
}

/* `units` are the suffixes that may follow, for successive powers of 1024. */
static int64_t count_of(struct context *cx, const char *option, const char *value, const char *units,
                        int64_t most)
{
    char *end;
    int64_t count = strtoll(value, &end, 10);
    const char *unit = *end ? strchr(units, *end) : NULL;
    if (unit)
        count = saturating_mul(count, (int64_t)1 << 10 * (unit - units + 1));
    if (value[0] < '0' || value[0] > '9' || end[unit != NULL] || count < 1 || count > most)
        fail(cx, FAULT_INPUT, "expected a number from 1 to %" PRId64 " for %s, found '%s'", most, option,
             value);
    return count;
}

static void set_max_groups(clconv_compiler *compiler, const char *value)
{
    compiler->options.max_groups = count_of(&compiler->cx, "max-groups", value, "", INT32_MAX);
}

static void set_items(clconv_compiler *compiler, const char *value)
{
    enum { LARGEST_GROUP = 8192 };
    compiler->options.group_size = count_of(&compiler->cx, "group-size", value, "", LARGEST_GROUP);
}

static void set_max_memory(clconv_compiler *compiler, const char *value)
{
    compiler->options.max_memory = count_of(&compiler->cx, "max-memory", value, "KMG", (int64_t)1 << 40);
}

static void set_threads(clconv_compiler *compiler, const char *value)
{
    enum { MOST_THREADS = 1024 };
    compiler->threads = (size_t)count_of(&compiler->cx, "threads", value, "", MOST_THREADS);
}

static void set_cache_folder(clconv_compiler *compiler, const char *value)
{
    compiler->options.cache_folder = *value ? value : NULL;
}

static void add_output(clconv_compiler *compiler, const char *value)
{
    PUSH(&compiler->cx, compiler->source.outputs, value);
}

static void add_gradient(clconv_compiler *compiler, const char *value)
{
    PUSH(&compiler->cx, compiler->gradients, value);
}

static const struct {
    const char *name;
    void (*set)(clconv_compiler *compiler, const char *value);
} setters[] = {
    {"target", set_target},
    {"device", set_device},
    {"entry", set_entry},
    {"dump-after", set_dump_after},
    {"algorithm", set_algorithm},
    {"atomics", set_atomics},
    {"max-groups", set_max_groups},
    {"group-size", set_items},
    {"max-memory", set_max_memory},
    {"output", add_output},
    {"gradient", add_gradient},
    {"precision", set_precision},
    {"requantise", set_requantise},
    {"keep-f32", keep_in_f32},
    {"overflow", set_overflow},
    {"follow-links", set_follow_links},
    {"true-shapes", set_true_shapes},
    {"head", set_head},
    {"threads", set_threads},
    {"cache-folder", set_cache_folder},
};

struct option_text {
    const char *name;
    const char *value;
};

static void require_unloaded(clconv_compiler *compiler, const char *name)
{
    if (compiler->program)
        fail(&compiler->cx, FAULT_INPUT, "'%s' must be set before the source is loaded", name);
}

static void set_option(clconv_compiler *compiler, void *argument)
{
    const struct option_text *option = argument;
    require_unloaded(compiler, option->name);
    for (int i = 0; i < COUNT_OF(setters); i++)
        if (!strcmp(setters[i].name, option->name)) {
            setters[i].set(compiler, format(&compiler->cx, "%s", option->value));
            return;
        }
    fail(&compiler->cx, FAULT_INPUT, "unknown option '%s'", option->name);
}

clconvrt_status clconv_set_option(clconv_compiler *compiler, const char *name, const char *value,
                                  clconvrt_error *error)
{
    return compiler_run(compiler, set_option, &(struct option_text){name, value}, error);
}

struct definition {
    const char *name;
    const int64_t *values;
    int count;
};

static void define(clconv_compiler *compiler, void *argument)
{
    const struct definition *given = argument;
    struct context *cx = &compiler->cx;
    struct defines *defines = &compiler->source.text.defines;
    require_unloaded(compiler, given->name);
    if (!given->values || given->count < 1)
        fail(cx, FAULT_INPUT, "'%s' needs at least one value", given->name);
    const int64_t *values = arena_copy(cx, given->values, (size_t)given->count, sizeof *values);
    PUSH(cx, *defines, (struct define){format(cx, "%s", given->name), values[0]});
    if (given->count > 1)
        PUSH(cx, compiler->lists, (struct value_list){defines->count - 1, values, given->count});
}

clconvrt_status clconv_define_list(clconv_compiler *compiler, const char *name, const int64_t *values,
                                   int count, clconvrt_error *error)
{
    return compiler_run(compiler, define, &(struct definition){name, values, count}, error);
}

clconvrt_status clconv_define(clconv_compiler *compiler, const char *name, int64_t value,
                              clconvrt_error *error)
{
    return clconv_define_list(compiler, name, &value, 1, error);
}
