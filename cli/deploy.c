/* Runs a compiler's plan on a device. */
#include "cli/cli.h"

#include "cli/progress.h"

#include <stdlib.h>
#include <string.h>

struct session deploy(const struct arguments *arguments, bool guard_buffers)
{
    const clconv_signature *signature = clconv_describe(arguments->compiler);
    clconvrt_error error;
    const void *bytes;
    size_t size;
    clconvrt_plan *plan;
    require(clconv_emit(arguments->compiler, CLCONV_PLAN, &bytes, &size, &error), &error);
    require(clconvrt_plan_borrow(bytes, size, &plan, &error), &error);
    struct settings settings = arguments->settings;
    settings.guard_buffers = guard_buffers;
    /* A check is of the code as the driver builds it today. */
    settings.no_cache |= guard_buffers;
    show_status("the driver is building the kernels");
    struct session session = open_session(plan, signature->size_index, &settings);
    show_status(NULL);
    write_bound_inputs(session, signature);
    return session;
}

bool wants_reference(const struct arguments *arguments)
{
    return arguments->settings.device && !strcmp(arguments->settings.device, "reference");
}

void **evaluate_reference(const struct arguments *arguments)
{
    const clconv_signature *signature = clconv_describe(arguments->compiler);
    void **outputs = allocate_values(signature->outputs, signature->output_count);
    clconvrt_error error;
    require(clconv_evaluate(arguments->compiler, outputs, &error), &error);
    return outputs;
}

void **compute_outputs(const struct arguments *arguments, bool guard_buffers)
{
    if (wants_reference(arguments))
        return evaluate_reference(arguments);
    struct session session = deploy(arguments, guard_buffers);
    show_status("running; a driver may still be building the kernels");
    void **outputs = run_once(session);
    show_status(NULL);
    /* The flags of overflow are an output of the plan, and not of its source. */
    if (session.info->output_count > clconv_describe(arguments->compiler)->output_count)
        free(outputs[session.info->output_count - 1]);
    close_session(session);
    return outputs;
}
