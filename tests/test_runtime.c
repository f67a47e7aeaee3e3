/* The runtime's API. */
#include "tests/runtime/fixture.h"

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    add_running_tests(tests);
    add_plan_tests(tests);
    add_driver_tests(tests);
    add_allocation_tests(tests);
}
