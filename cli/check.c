/* The `check` command: holds the device against the reference, and finds the layer where they part. */
#include "cli/cli.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void print_position(const clconvrt_tensor *tensor, int rank, int64_t element)
{
    if (rank > 1)
        print_position(tensor, rank - 1, element / tensor->dims[rank - 1]);
    if (rank)
        printf("%s%" PRId64, rank > 1 ? ", " : "", element % tensor->dims[rank - 1]);
}

/* Warns of a result on which two sides would agree whatever the device had computed. */
static bool holds_numbers(const clconvrt_tensor *tensor, const void *wanted)
{
    enum { MANY = 64 };
    size_t count = element_count(tensor);
    size_t numbers = 0;
    bool varies = false;
    for (size_t i = 0; i < count; i++) {
        numbers += isfinite(element_at(tensor->type, wanted, i));
        varies = varies || element_at(tensor->type, wanted, i) != element_at(tensor->type, wanted, 0);
    }
    if (!numbers)
        print_warning("nothing was compared in '%s', which is all NaN or infinite: give inputs that suit it",
                      tensor->name);
    else if (2 * numbers < count)
        print_warning("only %zu of the %zu elements of '%s' are finite: give inputs that suit it", numbers,
                      count, tensor->name);
    else if (!varies && count >= MANY)
        print_warning("every element of '%s' is %g, which shows little: give inputs that suit it",
                      tensor->name, element_at(tensor->type, wanted, 0));
    return numbers;
}

static void print_difference(const clconvrt_tensor *tensor, clconv_difference difference)
{
    printf("%s: %s", tensor->name, difference.count ? "DIFFERS" : "agrees");
    if (difference.count) {
        printf(" in %" PRId64 " elements, first at [", difference.count);
        print_position(tensor, tensor->rank, difference.first);
        printf("]: the device has %.9g, the reference %.9g", difference.got, difference.wanted);
    }
    printf("; largest error %.3g, allowed %.3g\n", difference.largest, difference.allowed);
}

/* Reports on every output or, with `only_first`, on the first that differs. Returns whether any does. */
static bool compare_outputs(const struct arguments *arguments, bool only_first)
{
    const clconv_signature *signature = clconv_describe(arguments->compiler);
    void **wanted = evaluate_reference(arguments);
    void **got = compute_outputs(arguments, true);
    bool differs = false;
    for (int i = 0; i < signature->output_count && !(only_first && differs); i++) {
        clconv_difference difference = clconv_compare(arguments->compiler, i, got[i], wanted[i]);
        differs = differs || difference.count;
        if (only_first && differs)
            fputs("the first layer that differs is ", stdout);
        if (!only_first && !difference.count && element_count(&signature->outputs[i]) &&
            !holds_numbers(&signature->outputs[i], wanted[i]))
            printf("%s: NOT COMPARED, since it holds no finite number\n", signature->outputs[i].name);
        else if (!only_first || differs)
            print_difference(&signature->outputs[i], difference);
    }
    free_values(got, signature->output_count);
    free_values(wanted, signature->output_count);
    return differs;
}

static void name_first_wrong_layer(const struct arguments *arguments)
{
    int outputs = clconv_describe(arguments->compiler)->output_count;
    clconvrt_error error;
    const void *plan;
    size_t size;
    fflush(stdout);
    /* The difference stands even if this fails, as it may under a memory cap. */
    if (clconv_expose_layers(arguments->compiler, &error) ||
        clconv_emit(arguments->compiler, CLCONV_PLAN, &plan, &size, &error))
        printf("the layers cannot be compared: %s\n", error.message);
    else if (clconv_describe(arguments->compiler)->output_count > outputs &&
             !compare_outputs(arguments, true))
        puts("no layer differs when each is stored, so the cause lies in how they are fused or placed");
}

int check_command(const struct arguments *arguments)
{
    if (wants_reference(arguments))
        die(EXIT_USAGE, "check holds an OpenCL device against the reference; name a device");
    if (!compare_outputs(arguments, false))
        return EXIT_SUCCESS;
    name_first_wrong_layer(arguments);
    return EXIT_DIFFERENT;
}
