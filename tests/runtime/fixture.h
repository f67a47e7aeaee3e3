/* A small plan, and a mock driver that stands in front of the real one. */
#ifndef TESTS_RUNTIME_FIXTURE_H
#define TESTS_RUNTIME_FIXTURE_H

#include "tests/mock/driver.h"
#include "tests/support/harness.h"

#define CACHE_PATTERN BUILD_DIR "/cache-XXXXXX"
#define ck_fails(call, wanted, part)                                                           \
    do {                                                                                       \
        ck_assert_int_eq(call, wanted);                                                        \
        ck_assert_msg(strstr(error.message, part), "'%s' is not in: %s", part, error.message); \
    } while (0)

enum { N = 96, X = 0, W = 1 };

struct heap {
    int until_failure;
    int allocations;
    int live;
};

extern _Thread_local struct heap heap;
extern struct mock *mock;
extern clconv_compiler *compiler;
extern const void *plan_bytes;
extern size_t plan_size;
extern clconvrt_plan *plan;
extern clconvrt_device *device;
extern clconvrt_instance *instance;
extern clconvrt_options options;
extern clconvrt_error error;
extern char cache[sizeof CACHE_PATTERN];
extern int32_t inputs[2][N];

void set_up(void);
void tear_down(void);
void fill(int32_t *values, uint64_t seed);
/* What the small plan should give. */
void compute(const int32_t *x, const int32_t *w, int32_t *y);
void compile_text(const char *text, const char *settings);
void compile(const char *settings);
clconvrt_status open_all(void);
void close_all(void);
/* The caller frees it. NULL unless the cache holds just `count` entries. */
char *first_entry(size_t count);
void empty_cache(void);
void assert_right(const int32_t *y);
/* Returns the launches that the run made. */
int run_right(const void *x, const void *w);
/* Returns whether the program was built from its source. */
bool open_run_and_close(void);

void add_running_tests(TCase *tests);
void add_plan_tests(TCase *tests);
void add_driver_tests(TCase *tests);
void add_allocation_tests(TCase *tests);

#endif
