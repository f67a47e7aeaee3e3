/* Every case in ONNX's own test data whose operators are all in the manual's table. */
#include "tests/support/cases.h"

#include "lib/driver/compiler.h"
#include "lib/import/onnx/protobuf.h"

#include <fnmatch.h>
#include <glob.h>
#include <onnx.pb-c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCHES = 16, DEVICE_SAMPLE = 3 };

static const char not_a_tensor[] = "not a tensor";

/* Each must be refused as unsupported, with its reason in the message. */
static const struct {
    const char *pattern;
    const char *reason;
} skips[] = {
    {"*/test_batchnorm_*_training_mode", "training mode"},
    {"*/test_training_dropout", "training mode"},
    {"*/test_training_dropout_default*", "training mode"},
    {"*/test_training_dropout_mask", "training mode"},
    {"*/test_cast*STRING*", "STRING"},
    {"*/test_cast*BFLOAT16*", "16, which is not supported"}, /* some are stored as UINT16 */
    {"*_uint16", "UINT16"},
    {"*_uint64", "UINT64"},
    {"*/test_@(identity|if)_@(opt|seq|sequence)", not_a_tensor},
    {"*/node/test_@(loop*_seq|optional_|sequence_)*", not_a_tensor},
};

/* They contradict today's specification; the manual says how. */
static const char outdated[] =
    "*/test_@(resize_downsample_scales_*_align_corners|maxunpool_export_with_output_shape)";
/* Our results are longer, and end in a filler. */
static const char filled[] = "*/test_@(nonmaxsuppression|nonzero|compress|unique)_*";

struct folders {
    LIST_OF(const char *);
};

static struct context test_context;
static struct folders passing;
static struct folders skipped;

static const char *reason_to_skip(const char *folder)
{
    for (int i = 0; i < COUNT_OF(skips); i++)
        if (!fnmatch(skips[i].pattern, folder, FNM_EXTMATCH))
            return skips[i].reason;
    return NULL;
}

static bool uses_listed_operators(struct context *cx, const char *path, const char *manual)
{
    size_t size;
    char *bytes = read_whole_file(path, &size);
    const Onnx__ModelProto *model = unpack_message(cx, &onnx__model_proto__descriptor, bytes, size);
    free(bytes);
    for (size_t i = 0; i < model->graph->n_node; i++)
        if (!strstr(manual, format(cx, "`%s`", model->graph->node[i]->op_type)))
            return false;
    return true;
}

static void find_cases(struct context *cx, void *manual)
{
    glob_t found;
    ck_assert(!glob(ONNX_CASE("*/*/model.onnx"), 0, NULL, &found));
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        const char *folder = format(cx, "%.*s", (int)(strrchr(path, '/') - path), path);
        if (uses_listed_operators(cx, path, manual) && fnmatch(outdated, folder, FNM_EXTMATCH) &&
            fnmatch(filled, folder, FNM_EXTMATCH))
            PUSH(cx, *(reason_to_skip(folder) ? &skipped : &passing), folder);
    }
    globfree(&found);
}

static void set_up(void)
{
    size_t size;
    char *manual = read_whole_file("docs/operators.md", &size);
    ck_assert(!context_run(&test_context, find_cases, manual));
    free(manual);
    ck_assert_int_gt(passing.count, 750);
    printf("ONNX's test data: %d cases to pass, %d to refuse\n", passing.count, skipped.count);
    fflush(stdout);
}

static void tear_down(void)
{
    context_release(&test_context);
}

START_TEST(the_reference_gives_the_published_results)
{
    for (int i = _i; i < passing.count; i += BATCHES)
        assert_case_passes_on_reference(passing.at[i]);
}
END_TEST

/* A sample of the cases, unless FULL_TESTS is set. Batches alternate between two targets, and the
 * whole set runs on both. */
START_TEST(the_device_gives_the_published_results)
{
    static const char *const targets[] = {"target=host", "target=mali-g52"};
    struct folders batch = {0};
    int stride = getenv("FULL_TESTS") ? BATCHES / 2 : BATCHES * DEVICE_SAMPLE;
    for (int i = getenv("FULL_TESTS") ? _i / 2 : _i * DEVICE_SAMPLE; i < passing.count; i += stride)
        PUSH(&test_context, batch, passing.at[i]);
    assert_onnx_cases_pass_on_device(batch.at, batch.count, targets[_i % 2]);
}
END_TEST

/* The first failure in binding the inputs and loading the model. */
static clconvrt_status try_loading(clconv_compiler *compiler, const char *folder, clconvrt_error *error)
{
    glob_t files;
    glob(format(&test_context, "%s/test_data_set_0/input_*.pb", folder), 0, NULL, &files);
    clconvrt_status status = CLCONVRT_OK;
    bool holds_tensors = reason_to_skip(folder) != not_a_tensor || strstr(folder, "test_if_");
    for (size_t i = holds_tensors ? 0 : files.gl_pathc; !status && i <= files.gl_pathc; i++) {
        const char *path =
            i < files.gl_pathc ? files.gl_pathv[i] : format(&test_context, "%s/model.onnx", folder);
        size_t size;
        char *bytes = read_whole_file(path, &size);
        status = i < files.gl_pathc ? clconv_bind_file(compiler, NULL, path, bytes, size, error)
                                    : clconv_load(compiler, path, bytes, size, error);
        free(bytes);
    }
    globfree(&files);
    return status;
}

START_TEST(skipped_cases_are_refused_with_their_reason)
{
    for (int i = 0; i < skipped.count; i++) {
        clconvrt_error error = {0};
        clconv_compiler *compiler = compiler_with(NULL);
        clconvrt_status status = try_loading(compiler, skipped.at[i], &error);
        ck_assert_msg(status == CLCONVRT_UNSUPPORTED && strstr(error.message, reason_to_skip(skipped.at[i])),
                      "%s: status %d: %s", skipped.at[i], status, error.message);
        clconv_destroy(compiler);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_unchecked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, the_reference_gives_the_published_results, 0, BATCHES);
    add_sampled_test(tests, the_device_gives_the_published_results, 0, BATCHES);
    tcase_add_test(tests, skipped_cases_are_refused_with_their_reason);
}
