/* Commands on a source of several sizes. */
#include "cli/cli.h"

#include <stdlib.h>

static const clconv_signature *select_size(const struct arguments *arguments, int index)
{
    clconvrt_error error;
    require(clconv_select_size(arguments->compiler, index, &error), &error);
    return clconv_describe(arguments->compiler);
}

/* The sizes that take the inputs, with the selected one first. Returns how many; `order` may be NULL. */
static int list_sizes(const struct arguments *arguments, int *order)
{
    const clconv_signature *selected = clconv_describe(arguments->compiler);
    int count = 0;
    for (int i = 0; i < selected->size_count; i++) {
        int index = (selected->size_index + i) % selected->size_count;
        if (order)
            order[count] = index;
        count += select_size(arguments, index)->takes_inputs;
    }
    select_size(arguments, selected->size_index);
    return count;
}

int at_each_size(const struct arguments *arguments, int (*perform)(const struct arguments *arguments))
{
    int *order = allocate((size_t)clconv_describe(arguments->compiler)->size_count, sizeof *order);
    struct arguments sized = *arguments;
    sized.settings.turn.count = list_sizes(arguments, order);
    int status = EXIT_SUCCESS;
    for (int i = 0; !status && i < sized.settings.turn.count; i++) {
        sized.settings.turn.position = i;
        announce_size(&sized.settings, select_size(arguments, order[i])->size_name);
        status = perform(&sized);
    }
    free(order);
    return status;
}

void require_one_size(const struct arguments *arguments, const char *subject)
{
    if (!arguments->picture_count && list_sizes(arguments, NULL) > 1)
        die(EXIT_USAGE, "%s shows one size: give each -D one value, or pick a size with --input", subject);
}
