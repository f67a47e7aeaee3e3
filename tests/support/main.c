#include "tests/support/harness.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { TIMEOUT_SECONDS = 600, LONGEST_MESSAGE = 1 << 20 };

bool is_sampled(int round)
{
    /* It shares no factor with the number of targets that a sweep cycles through. */
    enum { SAMPLE_STEP = 13 };
    return getenv("FULL_TESTS") || round % SAMPLE_STEP == 0;
}

void add_sampled_test(TCase *tests, const TTest *test, int first, int end)
{
    for (int round = first; round < end; round++)
        if (is_sampled(round - first))
            tcase_add_loop_test(tests, test, round, round + 1);
}

int main(void)
{
    if (chdir(SOURCE_DIR)) {
        perror(SOURCE_DIR);
        return EXIT_FAILURE;
    }
    check_set_max_msg_size(LONGEST_MESSAGE);
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, TIMEOUT_SECONDS);
    add_tests(tests);
    Suite *suite = suite_create(program_invocation_short_name);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
