#include "tests/support/harness.h"

#include "ir/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

clconv_compiler *compiler_with(const char *options)
{
    clconvrt_error error;
    clconv_compiler *compiler = clconv_create();
    ck_ok(clconv_set_option(compiler, "device", "Portable", &error));
    char name[64];
    char value[256];
    for (int length; options && sscanf(options, " %63[^=]=%255s%n", name, value, &length) == 2;
         options += length)
        ck_ok(isupper((unsigned char)name[0])
                  ? clconv_define(compiler, name, strtoll(value, NULL, 10), &error)
                  : clconv_set_option(compiler, name, value, &error));
    return compiler;
}

static clconv_compiler *load(const char *name, const void *bytes, size_t size, const char *options)
{
    clconvrt_error error;
    clconv_compiler *compiler = compiler_with(options);
    ck_ok(clconv_load(compiler, name, bytes, size, &error));
    ck_ok(clconv_fill_inputs(compiler, 1, &error));
    return compiler;
}

clconv_compiler *load_text(const char *text, const char *options)
{
    return load("test.seg", text, strlen(text), options);
}

clconv_compiler *load_file(const char *path, const char *options)
{
    size_t size;
    char *bytes = read_whole_file(path, &size);
    clconv_compiler *compiler = load(path, bytes, size, options);
    free(bytes);
    return compiler;
}

char *read_whole_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    ck_assert_msg(file, "cannot open %s", path);
    fseek(file, 0, SEEK_END);
    size_t length = (size_t)ftell(file);
    rewind(file);
    char *bytes = calloc(length + 1, 1);
    ck_assert_uint_eq(fread(bytes, 1, length, file), length);
    fclose(file);
    if (size)
        *size = length;
    return bytes;
}

const char *emitted(clconv_compiler *compiler, clconv_product product)
{
    clconvrt_error error;
    const void *bytes;
    size_t size;
    ck_ok(clconv_emit(compiler, product, &bytes, &size, &error));
    return bytes;
}

int count_occurrences(const char *text, const char *part)
{
    int count = 0;
    for (const char *at = text; (at = strstr(at, part)); at += strlen(part))
        count++;
    return count;
}

void **allocate_results(const clconv_compiler *compiler)
{
    const clconv_signature *signature = clconv_describe(compiler);
    void **results = calloc((size_t)signature->output_count, sizeof *results);
    for (int i = 0; i < signature->output_count; i++)
        results[i] = calloc(clconvrt_tensor_bytes(&signature->outputs[i]), 1);
    return results;
}

void free_results(const clconv_compiler *compiler, void **results)
{
    for (int i = 0; i < clconv_describe(compiler)->output_count; i++)
        free(results[i]);
    free(results);
}

static const char *usual_device(const clconvrt_plan *plan)
{
    return clconvrt_plan_describe(plan)->is_native ? CLCONVRT_NATIVE : "Portable";
}

bool try_on_device(clconv_compiler *compiler, const char *device, void **results, clconvrt_error *error)
{
    const clconv_signature *signature = clconv_describe(compiler);
    const void **inputs = calloc((size_t)signature->input_count + 1, sizeof *inputs);
    for (int i = 0, count = 0; i < signature->input_count; i++)
        if (!signature->inputs[i].is_const)
            inputs[count++] = signature->inputs[i].data;
    const void *bytes;
    size_t size;
    clconvrt_plan *plan = NULL;
    clconvrt_device *opened = NULL;
    clconvrt_instance *instance = NULL;
    clconvrt_options options = CLCONVRT_OPTIONS_INIT;
    options.guard_buffers = 1;
    bool failed = clconv_emit(compiler, CLCONV_PLAN, &bytes, &size, error) ||
                  clconvrt_plan_load(bytes, size, &plan, error) ||
                  clconvrt_device_open(device ? device : usual_device(plan), &opened, error) ||
                  clconvrt_instance_create(plan, opened, &options, &instance, error) ||
                  clconvrt_run(instance, inputs, results, error);
    clconvrt_instance_free(instance);
    clconvrt_device_close(opened);
    clconvrt_plan_free(plan);
    free(inputs);
    return !failed;
}

void **run_on_device(clconv_compiler *compiler, const char *device)
{
    clconvrt_error error;
    void **results = allocate_results(compiler);
    ck_assert_msg(try_on_device(compiler, device, results, &error), "%s", error.message);
    return results;
}

void **run_on_reference(clconv_compiler *compiler)
{
    clconvrt_error error;
    void **results = allocate_results(compiler);
    ck_ok(clconv_evaluate(compiler, results, &error));
    return results;
}

void assert_same_results(const clconv_compiler *compiler, void **got, void **wanted, const char *context)
{
    const clconv_signature *signature = clconv_describe(compiler);
    for (int i = 0; i < signature->output_count; i++) {
        clconv_difference difference = clconv_compare(compiler, i, got[i], wanted[i]);
        ck_assert_msg(!difference.count,
                      "'%s' differs in %" PRId64 " elements, first at %" PRId64 ": %g, wanted %g\n%s",
                      signature->outputs[i].name, difference.count, difference.first, difference.got,
                      difference.wanted, context);
    }
}

void assert_agrees_with_reference(clconv_compiler *compiler, const char *context)
{
    void **wanted = run_on_reference(compiler);
    void **got = run_on_device(compiler, NULL);
    assert_same_results(compiler, got, wanted, context);
    free_results(compiler, got);
    free_results(compiler, wanted);
}

int64_t random_between(uint64_t *state, int64_t least, int64_t most)
{
    uint64_t bits = hash_mix(hash_mix(1, ++*state), 1);
    return least + (int64_t)((bits >> 8) % (uint64_t)(most - least + 1));
}
