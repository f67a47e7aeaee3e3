/* Generated programs on PoCL, against the reference. scripts/fuzz runs further batches of this suite. */
#include "tests/support/generate.h"

enum { BATCHES = 12, BATCH_SIZE = 20 };

static const char *const settings[] = {
    "target=host",
    "target=generic-gpu",
    "target=mali-g52",
    "target=generic-gpu atomics=lock max-groups=3 group-size=24",
    "target=host atomics=cas max-groups=2",
    "target=mali-g52 atomics=cas group-size=7",
    "target=cpu-avx2 atomics=prim",
    "target=generic-gpu atomics=prim group-size=100",
    "target=cpu-neon atomics=lock group-size=5",
    "target=mali-g52 atomics=lock max-groups=1",
};

static const char *options_of(struct context *cx, int batch)
{
    return fuzz_options(cx, settings[batch % COUNT_OF(settings)]);
}

START_TEST(agrees_with_the_reference)
{
    struct context cx = {0};
    struct tally tally = new_tally(&cx);
    struct pieces all = generate_programs(&cx, _i * BATCH_SIZE, BATCH_SIZE, &tally);
    assert_batch_agrees(&cx, all, options_of(&cx, _i));
    context_release(&cx);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, agrees_with_the_reference, first_batch(), end_of_batches(BATCHES));
}
