#include "runtime/plan.h"

#include "runtime/error.h"
#include "runtime/file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>

int clconvrt_is_plan(const void *bytes, size_t size)
{
    size_t compared = sizeof PLAN_MAGIC - 1;
    return size && !memcmp(bytes, PLAN_MAGIC, size < compared ? size : compared);
}

static clconvrt_status check_envelope(const struct plan_header *header, size_t size, clconvrt_error *error)
{
    if (!clconvrt_is_plan(header, size))
        return report(error, CLCONVRT_BAD_INPUT, "not a plan: %s",
                      size ? "it does not start as one" : "it is empty");
    if (size < sizeof *header)
        return report(error, CLCONVRT_BAD_INPUT, "the plan is truncated: %zu bytes do not hold its header",
                      size);
    if (header->version != PLAN_VERSION)
        return report(error, CLCONVRT_UNSUPPORTED,
                      "the plan has format version %" PRIu32 ", and this runtime reads %d", header->version,
                      PLAN_VERSION);
    if (header->size != size)
        return report(error, CLCONVRT_BAD_INPUT, "the plan is %s: it has %zu bytes, and should have %" PRIu64,
                      size < header->size ? "truncated" : "damaged", size, header->size);
    if (header->reserved || header->checksum != plan_checksum(header, size))
        return report(error, CLCONVRT_BAD_INPUT, "the plan is damaged: its checksum does not match");
    return CLCONVRT_OK;
}

static uint32_t tensor_count(const clconvrt_plan *plan)
{
    return plan->header->input_count + plan->header->output_count;
}

uint32_t plan_buffer_count(const clconvrt_plan *plan)
{
    return PLAN_FIRST_TENSOR + tensor_count(plan) + plan->header->input_count;
}

uint32_t plan_prepared_buffer(const clconvrt_plan *plan, uint32_t input_buffer)
{
    return input_buffer + tensor_count(plan);
}

const char *plan_buffer_name(const clconvrt_plan *plan, uint32_t buffer)
{
    if (buffer >= PLAN_FIRST_TENSOR + tensor_count(plan))
        return "a prepared input";
    if (buffer >= PLAN_FIRST_TENSOR)
        return plan->tensors[buffer - PLAN_FIRST_TENSOR].name;
    return buffer == PLAN_ARENA ? "the arena" : "the constants";
}

uint64_t plan_buffer_bytes(const clconvrt_plan *plan, uint32_t buffer)
{
    uint32_t first_prepared = plan_prepared_buffer(plan, PLAN_FIRST_TENSOR);
    if (buffer >= first_prepared)
        return (uint64_t)plan->stored_tensors[buffer - first_prepared].prepared_blocks * PLAN_BLOCK;
    if (buffer >= PLAN_FIRST_TENSOR)
        return clconvrt_tensor_bytes(&plan->tensors[buffer - PLAN_FIRST_TENSOR]);
    return buffer == PLAN_ARENA ? plan->header->arena_bytes : plan->header->constant_bytes;
}

static bool find_sections(clconvrt_plan *plan)
{
    const struct plan_header *header = plan->header;
    uint64_t tensors = (uint64_t)header->input_count + header->output_count;
    struct plan_layout at = plan_layout_of(header);
    uint64_t end = at.strings + header->string_bytes;
    if (end > header->size || header->constant_bytes > header->size - end || tensors > INT32_MAX / 2 ||
        !header->output_count)
        return false;
    const char *bytes = (const char *)header;
    plan->stored_tensors = (const void *)(header + 1);
    plan->launches = (const void *)(bytes + at.launches);
    plan->arguments = (const void *)(bytes + at.arguments);
    plan->strings = bytes + at.strings;
    plan->constants = bytes + (header->size - header->constant_bytes);
    return header->target < header->string_bytes && header->source < header->string_bytes &&
           header->extensions < header->string_bytes && !bytes[end - 1];
}

static bool read_tensors(clconvrt_plan *plan)
{
    const struct plan_tensor *stored = plan->stored_tensors;
    for (uint32_t i = 0; i < tensor_count(plan); i++) {
        if (stored[i].name >= plan->header->string_bytes || stored[i].type > CLCONVRT_F64 ||
            stored[i].rank > PLAN_MAX_RANK)
            return false;
        clconvrt_tensor *tensor = &plan->tensors[i];
        *tensor = (clconvrt_tensor){plan->strings + stored[i].name, (clconvrt_type)stored[i].type,
                                    (int)stored[i].rank};
        for (int d = 0; d < tensor->rank; d++)
            tensor->dims[d] = stored[i].dims[d];
        if (!clconvrt_tensor_bytes(tensor))
            return false;
    }
    return true;
}

static bool is_input_or_none(const clconvrt_plan *plan, uint32_t buffer)
{
    return !buffer || buffer - PLAN_FIRST_TENSOR < plan->header->input_count;
}

static bool is_inside(const clconvrt_plan *plan, uint32_t buffer, uint32_t block)
{
    return (uint64_t)block * PLAN_BLOCK < plan_buffer_bytes(plan, buffer);
}

static bool launches_are_sound(const clconvrt_plan *plan)
{
    const struct plan_header *header = plan->header;
    for (uint32_t i = 0; i < header->launch_count; i++) {
        const struct plan_launch *launch = &plan->launches[i];
        if (launch->name >= header->string_bytes || launch->kernel >= header->string_bytes ||
            !launch->groups || !launch->group_size || !is_input_or_none(plan, launch->sole_input) ||
            (uint64_t)launch->first_argument + launch->argument_count > header->argument_count)
            return false;
    }
    for (uint32_t i = 0; i < header->argument_count; i++) {
        const struct plan_argument *argument = &plan->arguments[i];
        if (argument->buffer >= PLAN_FIRST_TENSOR + tensor_count(plan) ||
            !is_inside(plan, argument->buffer, argument->block) ||
            !is_input_or_none(plan, argument->prepared_from))
            return false;
        if (argument->prepared_from &&
            !is_inside(plan, plan_prepared_buffer(plan, argument->prepared_from), argument->prepared_block))
            return false;
    }
    return true;
}

static clconvrt_status read_plan(clconvrt_plan *plan, size_t size, clconvrt_error *error)
{
    const struct plan_header *header = plan->header;
    clconvrt_status status = check_envelope(header, size, error);
    if (status)
        return status;
    if (!find_sections(plan))
        return report(error, CLCONVRT_BAD_INPUT, "the plan is damaged: its sections do not fit");
    plan->tensors = calloc(tensor_count(plan) + 1, sizeof *plan->tensors);
    if (!plan->tensors)
        return report_no_memory(error);
    if (!read_tensors(plan) || !launches_are_sound(plan))
        return report(error, CLCONVRT_BAD_INPUT, "the plan is damaged: a tensor or a launch is invalid");
    plan->info = (clconvrt_plan_info){.target = plan->strings + header->target,
                                      .input_count = (int)header->input_count,
                                      .output_count = (int)header->output_count,
                                      .inputs = plan->tensors,
                                      .outputs = plan->tensors + header->input_count,
                                      .launch_count = (int)header->launch_count,
                                      .macs = header->macs,
                                      .weight_bytes = header->constant_bytes,
                                      .arena_bytes = header->arena_bytes};
    return CLCONVRT_OK;
}

clconvrt_status clconvrt_plan_borrow(const void *bytes, size_t size, clconvrt_plan **plan,
                                     clconvrt_error *error)
{
    *plan = NULL;
    if ((uintptr_t)bytes % sizeof(uint64_t))
        return report(error, CLCONVRT_BAD_INPUT, "a borrowed plan must start at a multiple of 8 bytes");
    clconvrt_plan *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return report_no_memory(error);
    loaded->header = bytes;
    clconvrt_status status = read_plan(loaded, size, error);
    if (status)
        clconvrt_plan_free(loaded);
    else
        *plan = loaded;
    return status;
}

/* Takes over `bytes`, which came from malloc. */
static clconvrt_status adopt(void *bytes, size_t size, clconvrt_plan **plan, clconvrt_error *error)
{
    clconvrt_status status = clconvrt_plan_borrow(bytes, size, plan, error);
    if (status)
        free(bytes);
    else
        (*plan)->owned = bytes;
    return status;
}

clconvrt_status clconvrt_plan_load(const void *bytes, size_t size, clconvrt_plan **plan,
                                   clconvrt_error *error)
{
    *plan = NULL;
    void *copy = malloc(size + 1);
    if (!copy)
        return report_no_memory(error);
    return adopt(size ? memcpy(copy, bytes, size) : copy, size, plan, error);
}

clconvrt_status clconvrt_plan_load_file(const char *path, clconvrt_plan **plan, clconvrt_error *error)
{
    *plan = NULL;
    size_t size;
    void *bytes = read_regular_file(path, &size);
    if (bytes)
        return adopt(bytes, size, plan, error);
    int cause = errno;
    return report(error, cause == ENOMEM ? CLCONVRT_NO_MEMORY : CLCONVRT_BAD_INPUT, "cannot read %s: %s",
                  path, strerror(cause));
}

const clconvrt_plan_info *clconvrt_plan_describe(const clconvrt_plan *plan)
{
    return &plan->info;
}

void clconvrt_plan_free(clconvrt_plan *plan)
{
    if (!plan)
        return;
    free(plan->owned);
    free(plan->tensors);
    free(plan);
}
