/* Runs a compiler's plan on a device. */
#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>

struct deployment deploy(const struct arguments *arguments, bool guard_buffers)
{
    const clconv_signature *signature = clconv_describe(arguments->compiler);
    struct deployment deployment;
    clconvrt_error error;
    const void *bytes;
    size_t size;
    clconvrt_options options = CLCONVRT_OPTIONS_INIT;
    options.guard_buffers = guard_buffers;
    require(clconvrt_device_open(arguments->device, &deployment.device, &error), &error);
    require(clconv_emit(arguments->compiler, CLCONV_PLAN, &bytes, &size, &error), &error);
    require(clconvrt_plan_load(bytes, size, &deployment.plan, &error), &error);
    require(
        clconvrt_instance_create(deployment.plan, deployment.device, &options, &deployment.instance, &error),
        &error);
    for (int i = 0, written = 0; i < signature->input_count; i++) {
        const clconv_input *input = &signature->inputs[i];
        if (!input->is_const)
            require(clconvrt_write_input(deployment.instance, written++, input->data,
                                         clconvrt_tensor_bytes(&input->tensor), &error),
                    &error);
    }
    return deployment;
}

void undeploy(struct deployment deployment)
{
    clconvrt_instance_free(deployment.instance);
    clconvrt_device_close(deployment.device);
    clconvrt_plan_free(deployment.plan);
}

void **allocate_outputs(const clconv_signature *signature)
{
    void **outputs = allocate((size_t)signature->output_count, sizeof *outputs);
    for (int i = 0; i < signature->output_count; i++)
        outputs[i] = allocate(clconvrt_tensor_bytes(&signature->outputs[i]), 1);
    return outputs;
}

void free_outputs(const clconv_signature *signature, void **outputs)
{
    for (int i = 0; i < signature->output_count; i++)
        free(outputs[i]);
    free(outputs);
}

void **compute_outputs(const struct arguments *arguments, bool guard_buffers)
{
    const clconv_signature *signature = clconv_describe(arguments->compiler);
    void **outputs = allocate_outputs(signature);
    clconvrt_error error;
    if (arguments->device && !strcmp(arguments->device, "reference")) {
        require(clconv_evaluate(arguments->compiler, outputs, &error), &error);
        return outputs;
    }
    struct deployment deployment = deploy(arguments, guard_buffers);
    require(clconvrt_enqueue(deployment.instance, &error), &error);
    require(clconvrt_wait(deployment.instance, &error), &error);
    for (int i = 0; i < signature->output_count; i++)
        require(clconvrt_read_output(deployment.instance, i, outputs[i],
                                     clconvrt_tensor_bytes(&signature->outputs[i]), &error),
                &error);
    undeploy(deployment);
    return outputs;
}
