/* Not written yet: it leaves the program as it is. */
#include "passes/passes.h"

void pass_fold_scales(struct compilation *c)
{
    (void)c;
}
