#include "codegen/c/c_writer.h"

#include "ir/var.h"
#include "runtime/plan_format.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

/* In the texts below, `@` stands for the prefix, `$` for it in capitals, and `?` for the run's parameters. */
static const char declarations[] =
    "typedef struct @_model @_model;\n"
    "\n"
    "/* `device` is an index or part of a name; NULL picks the first GPU. `options` and `error` may be NULL. "
    "*/\n"
    "clconvrt_status @_create(const char *device, const clconvrt_options *options, @_model **model,\n"
    "    clconvrt_error *error);\n"
    "/* An input that is NULL keeps its value, and an output that is NULL is not read. */\n"
    "clconvrt_status @_run(@_model *model,?\n"
    "    clconvrt_error *error);\n"
    "/* For the rest of clconvrt.h. The model owns it. */\n"
    "clconvrt_instance *@_instance(@_model *model);\n"
    "void @_free(@_model *model);\n"
    "\n"
    "/* For clconvrt_plan_borrow, to run the plan in an OpenCL context of your own. */\n"
    "const void *@_plan(size_t *size);\n";

static const char advice_on_sizes[] =
    "/* A model starts at its first size. To turn it to another, pass @_instance(model) to\n"
    " * clconvrt_fit_inputs or clconvrt_select_size. The counts of elements are the most that any size has. "
    "*/\n";

static const char definitions[] =
    "struct @_model {\n"
    "    clconvrt_plan *plan;\n"
    "    clconvrt_device *device;\n"
    "    clconvrt_instance *instance;\n"
    "};\n"
    "\n"
    "clconvrt_status @_create(const char *device, const clconvrt_options *options, @_model **model,\n"
    "    clconvrt_error *error)\n"
    "{\n"
    "    static const clconvrt_error no_memory = {CLCONVRT_NO_MEMORY, \"out of memory\"};\n"
    "    size_t size;\n"
    "    const void *bytes = @_plan(&size);\n"
    "    clconvrt_status status;\n"
    "    @_model *made = (@_model *)calloc(1, sizeof *made);\n"
    "    *model = NULL;\n"
    "    if (!made) {\n"
    "        if (error)\n"
    "            *error = no_memory;\n"
    "        return CLCONVRT_NO_MEMORY;\n"
    "    }\n"
    "    status = clconvrt_plan_borrow(bytes, size, &made->plan, error);\n"
    "    if (!status && !device && clconvrt_plan_describe(made->plan)->is_native)\n"
    "        device = CLCONVRT_NATIVE;\n"
    "    if (!status)\n"
    "        status = clconvrt_device_open(device, &made->device, error);\n"
    "    if (!status)\n"
    "        status = clconvrt_instance_create(made->plan, made->device, options, &made->instance, error);\n"
    "    if (status)\n"
    "        @_free(made);\n"
    "    else\n"
    "        *model = made;\n"
    "    return status;\n"
    "}\n"
    "\n"
    "clconvrt_instance *@_instance(@_model *model)\n"
    "{\n"
    "    return model->instance;\n"
    "}\n"
    "\n"
    "void @_free(@_model *model)\n"
    "{\n"
    "    if (!model)\n"
    "        return;\n"
    "    clconvrt_instance_free(model->instance);\n"
    "    clconvrt_device_close(model->device);\n"
    "    clconvrt_plan_free(model->plan);\n"
    "    free(model);\n"
    "}\n"
    "\n"
    "clconvrt_status @_run(@_model *model,?\n"
    "    clconvrt_error *error)\n"
    "{\n";

static const char object_declarations[] =
    "/* The same in every model's header, and in clconvrt.h, whose clconvrt_threads_create makes one. */\n"
    "#ifndef CLCONV_THREADS\n"
    "#define CLCONV_THREADS\n"
    "typedef void clconv_task(void *data, size_t first, size_t end);\n"
    "typedef struct clconv_threads {\n"
    "    /* Calls `task` on ranges that together cover 0 up to `count` once, and returns when all are done. "
    "*/\n"
    "    void (*parallel_for)(void *pool, clconv_task *task, void *data, size_t count);\n"
    "    void *pool;\n"
    "} clconv_threads;\n"
    "#endif\n"
    "typedef clconv_threads @_threads;\n"
    "\n"
    "#define $_OK 0\n"
    "#define $_NULL_POINTER 2\n"
    "#define $_WRONG_CPU 3 /* it lacks instructions of the target */\n"
    "\n"
    "/* `arena` is $_ARENA_BYTES at any address. It keeps nothing between runs, and runs at the same time\n"
    " * need one each. Tensors are aligned for their elements, and an output overlaps no other. With a null\n"
    " * `threads`, the caller's thread does all the work. Each thread needs $_STACK_BYTES of its stack. */\n"
    "int @_run(void *arena, const void *const inputs[], void *const outputs[], const @_threads *threads);\n";

struct writer {
    struct context *cx;
    const struct plan_header *plan;
    const char *prefix;
    char *capitals;
    struct text sizes;
    struct text parameters;
    struct text arguments[2]; /* the inputs, and the outputs */
    struct text listing;      /* a line of comment for each tensor */
};

static void expand(const struct writer *w, struct text *out, const char *pattern)
{
    for (const char *at = pattern; *at; at++) {
        const char *part = *at == '@'   ? w->prefix
                           : *at == '$' ? w->capitals
                           : *at == '?' ? text_string(&w->parameters)
                                        : NULL;
        text_append(out, part ? part : at, part ? strlen(part) : 1);
    }
}

static const char *plan_string(const struct plan_header *plan, uint32_t string)
{
    return (const char *)plan + plan_layout_of(plan).strings + string;
}

static const struct plan_tensor *tensor_at(const struct writer *w, uint64_t size, uint32_t position)
{
    return (const struct plan_tensor *)(plan_header_at(w->plan, size) + 1) + position;
}

static void add_tensor(struct writer *w, bool is_output, uint32_t index)
{
    /* In the order of clconvrt_type. An f16 is passed as its bits. */
    static const char *const types[] = {"uint8_t",  "int8_t",  "uint8_t",  "int16_t", "int32_t",
                                        "uint32_t", "int64_t", "uint16_t", "float",   "double"};
    const struct plan_header *first = plan_header_at(w->plan, 0);
    uint32_t position = index + (is_output ? first->input_count : 0);
    const struct plan_tensor *tensor = tensor_at(w, 0, position);
    const char *name = format(w->cx, "%s%" PRIu32 "_%s", is_output ? "output" : "input", index,
                              identifier_from(w->cx, plan_string(first, tensor->name)));
    struct text shapes = {w->cx};
    int64_t elements = 0;
    for (uint64_t size = 0; size < plan_size_count(w->plan); size++) {
        const struct plan_tensor *sized = tensor_at(w, size, position);
        struct shape shape = {0};
        for (uint32_t d = 0; d < sized->rank; d++)
            PUSH(w->cx, shape, sized->dims[d]);
        text_printf(&shapes, "%s%s", size ? " or " : "", type_text(w->cx, (enum scalar)sized->type, shape));
        elements = max64(elements, shape_elements(shape));
    }
    text_printf(&w->sizes, "#define %s_%s%" PRIu32 "_ELEMENTS %" PRId64 "\n", w->capitals,
                is_output ? "OUTPUT" : "INPUT", index, elements);
    text_printf(&w->parameters, "\n    %s%s *%s, /* %s */", is_output ? "" : "const ", types[tensor->type],
                name, text_string(&shapes));
    text_printf(&w->arguments[is_output], "%s, ", name);
    text_printf(&w->listing, "/* %s: %s */\n", name, text_string(&shapes));
}

static const char *write_header(const struct writer *w, const char *included, const char *functions)
{
    struct text out = {w->cx};
    expand(w, &out, "#ifndef CLCONV_MODEL_$_H\n#define CLCONV_MODEL_$_H\n\n");
    text_printf(&out, "#include <%s>\n\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n%s\n", included,
                text_string(&w->sizes));
    expand(w, &out, functions);
    text_printf(&out, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
    return out.bytes;
}

/* Whole words are aligned as the runtime wants, and a compiler reads them far faster than single bytes. */
static void write_words(const struct writer *w, struct text *out)
{
    enum { WORDS_IN_A_LINE = 6 };
    size_t size = (size_t)w->plan->size;
    expand(w, out, "static const uint64_t @_words[] = {");
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)w->plan + at, size - at < sizeof word ? size - at : sizeof word);
        text_printf(out, "%s%#" PRIx64 ",", at / sizeof word % WORDS_IN_A_LINE ? "" : "\n", word);
    }
    text_printf(out,
                "\n};\n\nconst void *%s_plan(size_t *size)\n{\n    *size = %zu;\n    return %s_words;\n}\n",
                w->prefix, size, w->prefix);
}

static void require_file_name(struct context *cx, const char *name, const char *prefix)
{
    if (!*name || name[strcspn(name, "\"\\\r\n")] || strstr(name, "??"))
        fail(cx, FAULT_INPUT, "C cannot include a header named '%s.h'", name);
    if (!strncasecmp(prefix, "clconv", strlen("clconv")))
        fail(cx, FAULT_INPUT, "the name '%s' is taken: the library's own names start with 'clconv'", name);
}

static struct writer describe_plan(struct context *cx, const char *name, const void *plan)
{
    struct writer w = {cx, plan, identifier_from(cx, name), NULL, {cx}, {cx}, {{cx}, {cx}}, {cx}};
    require_file_name(cx, name, w.prefix);
    w.capitals = format(cx, "%s", w.prefix);
    for (char *at = w.capitals; *at; at++)
        *at = (char)toupper(*at);
    if (plan_size_count(w.plan) > 1) {
        expand(&w, &w.sizes, advice_on_sizes);
        text_printf(&w.sizes, "#define %s_SIZE_COUNT %" PRIu64 "\n", w.capitals, plan_size_count(w.plan));
    }
    for (uint32_t i = 0; i < plan_header_at(w.plan, 0)->input_count; i++)
        add_tensor(&w, false, i);
    for (uint32_t i = 0; i < plan_header_at(w.plan, 0)->output_count; i++)
        add_tensor(&w, true, i);
    return w;
}

struct c_files write_c_files(struct context *cx, const char *name, const void *plan)
{
    struct writer w = describe_plan(cx, name, plan);
    const char *banner = "/* Written by clconvc. Link it with -lclconvrt. */\n";
    struct text source = {cx};
    text_printf(&source, "%s#include \"%s.h\"\n\n#include <stdlib.h>\n\n", banner, name);
    expand(&w, &source, definitions);
    text_printf(&source,
                "    const void *inputs[] = {%sNULL};\n    void *outputs[] = {%sNULL};\n"
                "    return clconvrt_run(model->instance, inputs, outputs, error);\n}\n\n",
                text_string(&w.arguments[false]), text_string(&w.arguments[true]));
    write_words(&w, &source);
    return (struct c_files){format(cx, "%s%s", banner, write_header(&w, "clconvrt.h", declarations)),
                            source.bytes};
}

const char *object_function(struct context *cx, const char *name)
{
    require_file_name(cx, name, identifier_from(cx, name));
    return format(cx, "%s_run", identifier_from(cx, name));
}

const char *write_object_header(struct context *cx, const char *name, const void *plan,
                                struct object_needs needs)
{
    struct writer w = describe_plan(cx, name, plan);
    text_printf(&w.sizes, "%s\n#define %s_ARENA_BYTES %" PRId64 "\n#define %s_STACK_BYTES %" PRId64 "\n",
                text_string(&w.listing), w.capitals, needs.arena_bytes, w.capitals, needs.stack_bytes);
    return format(cx, "/* Written by clconvc for the target %s. Link its object with -lm. */\n%s",
                  plan_string(w.plan, w.plan->target), write_header(&w, "stddef.h", object_declarations));
}
