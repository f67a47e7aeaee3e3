/* Not written yet: it leaves the program as it is. */
#include "passes/passes.h"

void pass_nest_layers(struct compilation *c)
{
    (void)c;
}
