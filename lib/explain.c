/* What the passes made of a program, and why: as JSON, and as text written from that JSON. */
#include "lib/compiler.h"

#include "ir/work.h"

#include <jansson.h>
#include <stdlib.h>

static json_t *describe_kernel(struct context *cx, const struct kernel *kernel)
{
    const struct notes *notes = &kernel->origin->notes;
    const struct var *result = kernel->origin->results.at[0];
    struct stmt *origin = (struct stmt *)kernel->origin;
    int64_t macs = count_macs(cx, (struct stmts){&origin, 1});
    const char *type = type_text(cx, result->type, result->shape);
    const char *identifier = identifier_from(cx, result->name);
    /* JSON holds only valid UTF-8, and a model's names may be any bytes. */
    json_t *name = json_string(result->name);
    return json_pack("{s:o, s:s, s:s, s:s, s:s, s:I, s:I, s:i, s:I, s:I, s:s}", "name",
                     name ? name : json_string(identifier), "result", type, "algorithm",
                     notes->algorithm ? notes->algorithm
                     : macs           ? "direct"
                                      : "none",
                     "schedule", notes->schedule ? notes->schedule : "none", "reason",
                     notes->reason ? notes->reason : "", "executed_macs", (json_int_t)macs, "groups",
                     (json_int_t)kernel->groups, "group_size", kernel->group_size, "local_bytes",
                     (json_int_t)kernel_bytes_in(kernel, MEMORY_LOCAL), "private_bytes",
                     (json_int_t)kernel_bytes_in(kernel, MEMORY_PRIVATE), "atomics", "none");
}

static void print_members(struct text *text, int depth, json_t *object)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        if (json_is_integer(value))
            text_line(text, depth, "%-14s %" JSON_INTEGER_FORMAT, key, json_integer_value(value));
        else if (json_string_length(value))
            text_line(text, depth, "%-14s %s", key, json_string_value(value));
        for (size_t i = 0; i < json_array_size(value); i++) {
            text_line(text, depth, "\n%s[%zu]", key, i);
            print_members(text, depth + 1, json_array_get(value, i));
        }
    }
}

struct report {
    struct text *text;
    const struct program *source;
    const struct compilation *compilation;
    bool as_json;
    json_t *root;
    char *dumped;
};

static void require_memory(struct context *cx, bool succeeded)
{
    if (!succeeded)
        fail(cx, FAULT_MEMORY, "out of memory while writing the explanation");
}

static void write_report(struct context *cx, void *argument)
{
    struct report *report = argument;
    const struct module *module = &report->compilation->module;
    report->root = json_pack(
        "{s:s, s:I, s:I, s:I, s:I, s:[]}", "target", report->compilation->options.target.name, "macs",
        (json_int_t)count_macs(cx, report->source->body), "executed_macs",
        (json_int_t)count_macs(cx, module->program->body), "weight_bytes", (json_int_t)module->constant_bytes,
        "arena_bytes", (json_int_t)module->arena_bytes, "kernels");
    require_memory(cx, report->root);
    EACH (kernel, kernel, module->kernels)
        require_memory(cx, !json_array_append_new(json_object_get(report->root, "kernels"),
                                                  describe_kernel(cx, kernel)));
    if (!report->as_json) {
        print_members(report->text, 0, report->root);
        return;
    }
    report->dumped = json_dumps(report->root, JSON_INDENT(2));
    require_memory(cx, report->dumped);
    text_printf(report->text, "%s\n", report->dumped);
}

void explain(struct text *text, const struct program *source, const struct compilation *compilation,
             bool as_json)
{
    struct report report = {text, source, compilation, as_json};
    enum fault fault = context_run(text->cx, write_report, &report);
    json_decref(report.root);
    free(report.dumped);
    if (fault)
        fail_again(text->cx);
}
