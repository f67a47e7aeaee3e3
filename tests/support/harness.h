/* What the suites share. Check forks for each test, so OpenCL is only ever opened inside one. */
#ifndef TESTS_SUPPORT_HARNESS_H
#define TESTS_SUPPORT_HARNESS_H

#include <check.h>
#include <clconv.h>
#include <stdbool.h>

/* Check's deprecated macro would clash with the IR's, so include this header before those of the IR. */
#undef fail

/* Each suite's file defines this, and the harness supplies `main`. */
void add_tests(TCase *tests);

/* Whether a round of slow work is done. All are if the variable FULL_TESTS is set, and else a sample. */
bool is_sampled(int round);
/* Adds a slow test for each such round. */
void add_sampled_test(TCase *tests, const TTest *test, int first, int end);

/* Fails the test, with the error's message, unless the call succeeds. It expects `error` in scope. */
#define ck_ok(call) ck_assert_msg((call) == CLCONVRT_OK, "%s", error.message)

/* `options` is NULL, or words such as "target=cpu-avx2 H=3". A name in capitals is a size. */
clconv_compiler *compiler_with(const char *options);
/* A compiler with the `.seg` text loaded and every input seeded. */
clconv_compiler *load_text(const char *text, const char *options);
/* The same for a file, whose path may be relative to the top of the source tree. */
clconv_compiler *load_file(const char *path, const char *options);

/* Has each menu of this kind take its candidate `rank`, or its last, as a tuner might. */
void overrule_model(clconv_compiler *compiler, const char *kind, int rank);

/* The caller frees it. A zero byte follows the contents. */
char *read_whole_file(const char *path, size_t *size);
const char *emitted(clconv_compiler *compiler, clconv_product product);
int count_occurrences(const char *text, const char *part);

/* Runs on a device, with buffers that start as NaN between guard zones. NULL picks PoCL, unless the
 * plan is native. */
void **run_on_device(clconv_compiler *compiler, const char *device);
/* The same, for a caller that handles failure. */
bool try_on_device(clconv_compiler *compiler, const char *device, void **results, clconvrt_error *error);
void **run_on_reference(clconv_compiler *compiler);
void **allocate_results(const clconv_compiler *compiler);
void free_results(const clconv_compiler *compiler, void **results);
/* `context` is shown if they differ. */
void assert_same_results(const clconv_compiler *compiler, void **got, void **wanted, const char *context);
void assert_agrees_with_reference(clconv_compiler *compiler, const char *context);

/* A seeded stream of numbers from `least` to `most`. */
int64_t random_between(uint64_t *state, int64_t least, int64_t most);

#endif
