/* What the passes made of a program, and why: as JSON, and as text written from that JSON. */
#include "lib/emit/explain.h"

#include "ir/work.h"
#include "lib/driver/advisor.h"
#include "lib/emit/ledger.h"
#include "lib/emit/reasons.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

/* JSON holds only valid UTF-8, and a model's names may be any bytes. */
static json_t *name_of(struct context *cx, const struct var *array)
{
    const char *identifier = identifier_from(cx, array->name);
    json_error_t error;
    json_t *name = json_pack_ex(&error, 0, "s", array->name);
    return name || json_error_code(&error) != json_error_invalid_utf8 ? name : json_string(identifier);
}

/* As if each of its arrays were moved once, and whole. */
static int64_t traffic_of(const struct dispatch *kernel)
{
    int64_t bytes = 0;
    EACH (var, array, kernel->buffers)
        bytes += array_bytes(array);
    return bytes;
}

static json_t *describe_kernel(struct context *cx, const struct dispatch *kernel, const char *target,
                               const char *tuning)
{
    static const char *const tiers[] = {ATOMICS_NAMES};
    const struct notes *notes = &kernel->origin->notes;
    const struct var *result = kernel->origin->results.at[0];
    struct stmt *origin = (struct stmt *)kernel->origin;
    int64_t macs = count_macs(cx, (struct stmts){&origin, 1});
    const char *type = array_text(cx, result);
    return json_pack("{s:o, s:s, s:s, s:s, s:s, s:s, s:I, s:I, s:i, s:I, s:I, s:s, s:I, s:I, s:I, s:s}",
                     "name", name_of(cx, result), "result", type, "algorithm", algorithm_of(origin, macs),
                     "schedule", notes->schedule ? schedule_text(cx, notes->schedule) : "none", "tuning",
                     tuning, "reason", reasons_text(cx, notes->reason, target), "executed_macs",
                     (json_int_t)macs, "groups", (json_int_t)kernel->groups, "group_size", kernel->group_size,
                     "local_bytes", (json_int_t)kernel->local_bytes, "private_bytes",
                     (json_int_t)kernel->private_bytes, "atomics",
                     kernel->atomics ? tiers[kernel->atomics] : "none", "traffic_bytes",
                     (json_int_t)traffic_of(kernel), "warp_lines", (json_int_t)kernel->lines, "model_cycles",
                     (json_int_t)fmin(notes->cycles, 0x1p62), "function", kernel->function);
}

static const char *execution_text(struct context *cx, const struct layer_record *layer)
{
    switch (layer->execution) {
    case EXECUTION_WHOLE: break;
    case EXECUTION_STRIPS:
        if (layer->dim < 0)
            return format(cx, "%d layers in one launch, and this one whole in %" PRId64 " of its strips",
                          layer->stage_size, layer->pieces);
        return format(cx, "%d layers in one launch, in %" PRId64 " strips along dimension %d",
                      layer->stage_size, layer->pieces, layer->dim);
    case EXECUTION_PATCHES:
        return format(cx, "%" PRId64 " patches along dimension %d", layer->pieces, layer->dim);
    case EXECUTION_SLICES: return "in slices, within the sum or histogram that reads it";
    case EXECUTION_IN_PLACE:
        return format(cx, "in place, %" PRId64 " of dimension %d at a time", layer->step, layer->dim);
    }
    return "whole";
}

static json_t *describe_account(struct context *cx, const struct account *account)
{
    const struct var *result = account->layer ? account->layer->result : NULL;
    const char *execution = result ? execution_text(cx, account->layer) : NULL;
    const char *type = result ? array_text(cx, result) : NULL;
    json_t *object = result ? json_pack("{s:o, s:s, s:s}", "name", name_of(cx, result), "result", type,
                                        "execution", execution)
                            : json_object();
    for (int i = 0; i < FIGURE_COUNT; i++)
        if (json_object_set_new(object, figure_name(i), json_integer(account->figures[i]))) {
            json_decref(object);
            return NULL;
        }
    return object;
}

static int column_width(enum figure figure)
{
    return (int)max64(figure == FIGURE_MACS ? 12 : 0, (int64_t)strlen(figure_name(figure)));
}

static void print_account(struct text *text, const json_t *account)
{
    for (int i = 0; i < FIGURE_COUNT; i++)
        text_printf(text, "%*" JSON_INTEGER_FORMAT " ", column_width(i),
                    json_integer_value(json_object_get(account, figure_name(i))));
    const char *name = json_string_value(json_object_get(account, "name"));
    if (name)
        text_printf(text, " %s: %s, %s\n", name, json_string_value(json_object_get(account, "result")),
                    json_string_value(json_object_get(account, "execution")));
    else
        text_printf(text, " in total\n");
}

static void print_layers(struct text *text, const json_t *root)
{
    const json_t *layers = json_object_get(root, "layers");
    text_printf(text, "\n");
    for (int i = 0; i < FIGURE_COUNT; i++)
        text_printf(text, "%*s ", column_width(i), figure_name(i));
    text_printf(text, " layer\n");
    for (size_t i = 0; i < json_array_size(layers); i++)
        print_account(text, json_array_get(layers, i));
    print_account(text, json_object_get(root, "total"));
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
        for (size_t i = 0; i < json_array_size(value) && strcmp(key, "layers") != 0; i++) {
            text_line(text, depth, "\n%s[%zu]", key, i);
            print_members(text, depth + 1, json_array_get(value, i));
        }
    }
}

struct report {
    struct text *text;
    const struct program *source;
    const struct compilation *compilation;
    const struct advisor *advisor;
    bool as_json;
    json_t *root;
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
    const struct layer_list *layers = layers_of_launches(report->compilation);
    for (int i = 0; i < module->launches.count; i++) {
        json_t *kernel = describe_kernel(cx, module->launches.at[i], report->compilation->options.target.name,
                                         origin_of_layers(report->advisor, layers[i]));
        require_memory(cx, !json_array_append_new(json_object_get(report->root, "kernels"), kernel));
    }
    struct ledger ledger = draw_up_ledger(report->compilation);
    require_memory(cx, !json_object_set_new(report->root, "layers", json_array()));
    for (int i = 0; i < ledger.count; i++)
        require_memory(cx, !json_array_append_new(json_object_get(report->root, "layers"),
                                                  describe_account(cx, &ledger.accounts[i])));
    require_memory(cx, !json_object_set_new(report->root, "total", describe_account(cx, &ledger.total)));
    if (!report->as_json) {
        print_members(report->text, 0, report->root);
        print_layers(report->text, report->root);
        return;
    }
    /* Short of memory, json_dumps may return damaged text, so the buffer is ours. */
    size_t size = json_dumpb(report->root, NULL, 0, JSON_INDENT(2));
    char *json = NEW_ARRAY(cx, char, size + 1);
    require_memory(cx, size && json_dumpb(report->root, json, size, JSON_INDENT(2)) == size);
    text_printf(report->text, "%s\n", json);
}

void explain(struct text *text, clconv_compiler *compiler, bool as_json)
{
    const struct compilation *compilation = compile_once(compiler);
    struct report report = {text, compiler->program, compilation, compiler->advisor, as_json};
    enum fault fault = context_run(text->cx, write_report, &report);
    json_decref(report.root);
    if (fault)
        fail_again(text->cx);
}
