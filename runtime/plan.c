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
    if (header->version != PLAN_VERSION && header->version != PLAN_VERSION_OF_SIZES)
        return report(error, CLCONVRT_UNSUPPORTED,
                      "the plan has format version %" PRIu32 ", and this runtime reads up to %d",
                      header->version, PLAN_VERSION_OF_SIZES);
    if (header->size != size)
        return report(error, CLCONVRT_BAD_INPUT, "the plan is %s: it has %zu bytes, and should have %" PRIu64,
                      size < header->size ? "truncated" : "damaged", size, header->size);
    if (header->reserved || header->checksum != plan_checksum(header, size))
        return report(error, CLCONVRT_BAD_INPUT, "the plan is damaged: its checksum does not match");
    uint64_t sizes = plan_size_count(header);
    if (!sizes || sizes > size / sizeof *header || sizes > INT32_MAX)
        return report(error, CLCONVRT_BAD_INPUT, "the plan is damaged: its sections do not fit");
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
    if (buffer >= PLAN_FIRST_TENSOR) {
        /* OpenCL has no empty buffers, so an empty output has room for one element. */
        const clconvrt_tensor *tensor = &plan->tensors[buffer - PLAN_FIRST_TENSOR];
        size_t bytes = clconvrt_tensor_bytes(tensor);
        return bytes ? bytes : clconvrt_type_bytes(tensor->type);
    }
    return buffer == PLAN_ARENA ? plan->header->arena_bytes : plan->header->constant_bytes;
}

uint64_t plan_buffer_room(const clconvrt_plan *plan, uint32_t buffer)
{
    uint64_t room = 0;
    for (int i = 0; i < plan->info.size_count; i++) {
        uint64_t bytes = plan_buffer_bytes(clconvrt_plan_at_size(plan, i), buffer);
        room = bytes > room ? bytes : room;
    }
    return room;
}

static bool find_sections(clconvrt_plan *plan, const struct plan_header *file, int index)
{
    struct plan_entry entry = plan_entry_at(file, (uint64_t)index);
    uint64_t start = (uint64_t)entry.block * PLAN_BLOCK;
    if (start > file->size - sizeof *file)
        return false;
    const struct plan_header *header = plan->header = plan_header_at(file, (uint64_t)index);
    uint64_t tensors = (uint64_t)header->input_count + header->output_count;
    struct plan_layout at = plan_layout_of(header);
    uint64_t end = at.strings + header->string_bytes;
    if (header->size != file->size - start || end > header->size ||
        header->constant_bytes > header->size - end || tensors > INT32_MAX / 2 || !header->output_count)
        return false;
    const char *bytes = (const char *)header;
    plan->stored_tensors = (const void *)(header + 1);
    plan->launches = (const void *)(bytes + at.launches);
    plan->arguments = (const void *)(bytes + at.arguments);
    plan->strings = bytes + at.strings;
    plan->constants = bytes + (header->size - header->constant_bytes);
    return header->target < header->string_bytes && header->source < header->string_bytes &&
           header->extensions < header->string_bytes && entry.name < header->string_bytes && !bytes[end - 1];
}

/* One instance serves every size, with one set of buffers. */
static bool has_same_buffers(const struct plan_header *a, const struct plan_header *b)
{
    return a->input_count == b->input_count && a->output_count == b->output_count &&
           a->constant_bytes == b->constant_bytes;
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
        bool is_empty_output = false;
        for (int d = 0; d < tensor->rank; d++) {
            tensor->dims[d] = stored[i].dims[d];
            is_empty_output = is_empty_output || (!tensor->dims[d] && i >= plan->header->input_count);
        }
        if (!clconvrt_tensor_bytes(tensor) && !is_empty_output)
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
        if (plan_has_image(argument) &&
            (uint64_t)argument->block + argument->image_blocks > header->constant_bytes / PLAN_BLOCK)
            return false;
        if (argument->prepared_from &&
            !is_inside(plan, plan_prepared_buffer(plan, argument->prepared_from), argument->prepared_block))
            return false;
    }
    return true;
}

static bool image_is_sound(const clconvrt_plan *plan)
{
    uint32_t room = plan->header->string_bytes - plan->header->source;
    if (room < sizeof(struct plan_image))
        return false;
    struct plan_image image = plan_image_of(plan);
    for (uint32_t i = 0; i < plan->header->launch_count; i++)
        if (plan->launches[i].kernel >= image.bytes)
            return false;
    return image.bytes <= room - sizeof image && image.import_count <= image.bytes / sizeof(uint64_t);
}

static clconvrt_status read_size(clconvrt_plan *sizes, const struct plan_header *file, int index,
                                 clconvrt_error *error)
{
    clconvrt_plan *plan = &sizes[index];
    if (!find_sections(plan, file, index) || !has_same_buffers(plan->header, sizes->header))
        return report(error, CLCONVRT_BAD_INPUT, "the plan is damaged: its sections do not fit");
    plan->tensors = calloc(tensor_count(plan) + 1, sizeof *plan->tensors);
    if (!plan->tensors)
        return report_no_memory(error);
    const struct plan_header *header = plan->header;
    bool is_native = strstr(plan->strings + header->extensions, PLAN_NATIVE_CODE);
    if (!read_tensors(plan) || !launches_are_sound(plan) || (is_native && !image_is_sound(plan)))
        return report(error, CLCONVRT_BAD_INPUT, "the plan is damaged: a tensor or a launch is invalid");
    plan->info = (clconvrt_plan_info){
        .target = plan->strings + header->target,
        .input_count = (int)header->input_count,
        .output_count = (int)header->output_count,
        .inputs = plan->tensors,
        .outputs = plan->tensors + header->input_count,
        .launch_count = (int)header->launch_count,
        .macs = header->macs,
        .weight_bytes = header->constant_bytes,
        .arena_bytes = header->arena_bytes,
        .size_count = sizes->info.size_count,
        .size_index = index,
        .is_native = is_native,
        .size_name =
            file->version == PLAN_VERSION ? "" : plan->strings + plan_entry_at(file, (uint64_t)index).name};
    return CLCONVRT_OK;
}

clconvrt_status clconvrt_plan_borrow(const void *bytes, size_t size, clconvrt_plan **plan,
                                     clconvrt_error *error)
{
    *plan = NULL;
    if ((uintptr_t)bytes % sizeof(uint64_t))
        return report(error, CLCONVRT_BAD_INPUT, "a borrowed plan must start at a multiple of 8 bytes");
    clconvrt_status status = check_envelope(bytes, size, error);
    if (status)
        return status;
    int count = (int)plan_size_count(bytes);
    clconvrt_plan *sizes = calloc((size_t)count, sizeof *sizes);
    if (!sizes)
        return report_no_memory(error);
    sizes->info.size_count = count;
    for (int i = 0; !status && i < count; i++)
        status = read_size(sizes, bytes, i, error);
    if (status)
        clconvrt_plan_free(sizes);
    else
        *plan = sizes;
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

const clconvrt_plan *clconvrt_plan_at_size(const clconvrt_plan *plan, int index)
{
    return index >= 0 && index < plan->info.size_count ? plan + (index - plan->info.size_index) : NULL;
}

void clconvrt_plan_free(clconvrt_plan *plan)
{
    if (!plan)
        return;
    free(plan->owned);
    for (int i = 0; i < plan->info.size_count; i++)
        free(plan[i].tensors);
    free(plan);
}
