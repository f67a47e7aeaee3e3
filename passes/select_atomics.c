/* Not written yet: it leaves the kernel as it is. */
#include "passes/passes.h"

void pass_select_atomics(struct compilation *c, struct kernel *kernel)
{
    (void)c;
    (void)kernel;
}
