/* Not written yet: it leaves the program as it is. */
#include "passes/passes.h"

void pass_choose_layouts(struct compilation *c)
{
    (void)c;
}
