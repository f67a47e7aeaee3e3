#include "tests/support/cases.h"

#include "lib/driver/compiler.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct case_file {
    char path[PATH_MAX];
    char *bytes;
    size_t size;
    struct var *array;
};

static bool try_file(struct case_file *file, const char *folder, const char *name)
{
    snprintf(file->path, sizeof file->path, "%s/%s", folder, name);
    file->bytes = access(file->path, R_OK) ? NULL : read_whole_file(file->path, &file->size);
    return file->bytes;
}

static bool find_tensor(struct case_file *file, const char *folder, const char *stem, int index)
{
    char name[64];
    for (int form = 0; form < 4; form++) {
        snprintf(name, sizeof name, "%s%s_%d.%s", form / 2 ? "test_data_set_0/" : "", stem, index,
                 form % 2 ? "pb" : "npy");
        if (try_file(file, folder, name))
            return true;
    }
    return false;
}

static clconv_compiler *load_case(const char *folder)
{
    clconvrt_error error;
    struct case_file file;
    clconv_compiler *compiler = compiler_with(NULL);
    for (int i = 0; find_tensor(&file, folder, "input", i); i++) {
        ck_ok(clconv_bind_file(compiler, NULL, file.path, file.bytes, file.size, &error));
        free(file.bytes);
    }
    ck_assert_msg(try_file(&file, folder, "program.seg") || try_file(&file, folder, "model.onnx") ||
                      try_file(&file, folder, "model.tflite"),
                  "%s is not a case folder", folder);
    ck_ok(clconv_load(compiler, file.path, file.bytes, file.size, &error));
    free(file.bytes);
    return compiler;
}

static void decode_tensor(struct context *cx, void *argument)
{
    struct case_file *file = argument;
    file->array = (has_extension(file->path, ".pb") ? read_onnx_tensor : read_npy)(cx, file->path,
                                                                                   file->bytes, file->size);
}

static void assert_output_is(const clconv_compiler *compiler, int index, const void *got,
                             struct case_file *file)
{
    struct context cx = {0};
    ck_assert_msg(!context_run(&cx, decode_tensor, file), "%s", cx.message);
    const clconvrt_tensor *output = &clconv_describe(compiler)->outputs[index];
    const char *type = type_text(&cx, (enum scalar)output->type, shape_of_tensor(&cx, output));
    const char *wanted = type_text(&cx, file->array->type, file->array->shape);
    ck_assert_msg(!strcmp(type, wanted), "%s is %s, but the result is %s", file->path, wanted, type);
    clconv_difference difference = clconv_compare(compiler, index, got, file->array->data);
    ck_assert_msg(!difference.count,
                  "%s differs in %" PRId64 " elements, first at %" PRId64 ": %g, wanted %g", file->path,
                  difference.count, difference.first, difference.got, difference.wanted);
    context_release(&cx);
}

static void assert_case_results(const clconv_compiler *compiler, void **results, const char *folder)
{
    struct case_file file;
    int count = clconv_describe(compiler)->output_count;
    for (int i = 0; i < count; i++) {
        ck_assert_msg(find_tensor(&file, folder, "output", i), "%s has no output %d", folder, i);
        assert_output_is(compiler, i, results[i], &file);
        free(file.bytes);
    }
    ck_assert_msg(!find_tensor(&file, folder, "output", count), "%s was not computed", file.path);
}

void assert_case_passes_on_reference(const char *folder)
{
    clconv_compiler *compiler = load_case(folder);
    void **results = run_on_reference(compiler);
    assert_case_results(compiler, results, folder);
    free_results(compiler, results);
    clconv_destroy(compiler);
}

enum { MOST_CASES = 256 };

struct batch {
    clconv_compiler *cases[MOST_CASES];
    int count;
};

static void merge_cases(clconv_compiler *merged, void *argument)
{
    struct context *cx = &merged->cx;
    const struct batch *batch = argument;
    merged->program = NEW(cx, struct program);
    merged->source.text.name = merged->program->name = "cases.onnx";
    for (int i = 0; i < batch->count; i++) {
        struct model_source source = batch->cases[i]->source;
        char *bytes = read_whole_file(source.text.name, &source.text.size);
        source.text.bytes = bytes;
        const struct program *program = import_onnx(cx, &source).program;
        free(bytes);
        vars_append(cx, &merged->program->params, program->params);
        stmts_append(cx, &merged->program->body, program->body);
        vars_append(cx, &merged->program->outputs, program->outputs);
        for (int input = 0; input < source.offers.count; input++)
            PUSH(cx, merged->source.offers, source.offers.at[input]);
    }
    attach_inputs(merged);
}

void assert_onnx_cases_pass_on_device(const char *const *folders, int count, const char *options)
{
    ck_assert_int_le(count, MOST_CASES);
    struct batch batch = {.count = count};
    for (int i = 0; i < count; i++)
        batch.cases[i] = load_case(folders[i]);
    clconvrt_error error;
    clconv_compiler *merged = compiler_with(options);
    ck_ok(compiler_run(merged, merge_cases, &batch, &error));
    void **results = run_on_device(merged, NULL);
    for (int i = 0, first = 0; i < count; i++) {
        assert_case_results(batch.cases[i], results + first, folders[i]);
        first += clconv_describe(batch.cases[i])->output_count;
        clconv_destroy(batch.cases[i]);
    }
    free_results(merged, results);
    clconv_destroy(merged);
}
