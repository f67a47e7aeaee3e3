/* An entry is a checksum, then the driver's binary. Its name is a hash of all that the binary depends on,
 * and the checksum starts from a second such hash, so an entry under the wrong name counts as damaged. */
#include "runtime/cache.h"

#include "runtime/diagnosis.h"
#include "runtime/file.h"
#include "runtime/plan_format.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { NAME_SEED = 1, CHECKSUM_SEED = 2, CHECKSUM_BYTES = sizeof(uint64_t), MOST_DEVICES = 64 };

static uint64_t hash_key(uint64_t hash, const clconvrt_device *device, const char *source)
{
    const clconvrt_device_info *info = &device->info;
    const char *parts[] = {source,         device->build_options, info->name,
                           info->platform, info->version,         info->driver};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        hash = plan_hash(hash, parts[i], strlen(parts[i]) + 1);
    return hash;
}

static bool find_entry(char path[PATH_MAX], const char *folder, const clconvrt_device *device,
                       const char *source)
{
    return snprintf(path, PATH_MAX, "%s/%016" PRIx64 ".bin", folder, hash_key(NAME_SEED, device, source)) <
           PATH_MAX;
}

static uint64_t checksum_of(const unsigned char *binary, size_t size, const clconvrt_device *device,
                            const char *source)
{
    return plan_hash(hash_key(CHECKSUM_SEED, device, source) + size, binary, size);
}

static cl_program build_binary(const clconvrt_device *device, const unsigned char *binary, size_t size)
{
    const struct opencl *cl = &device->cl;
    cl_program program =
        cl->CreateProgramWithBinary(device->context, 1, &device->id, &size, &binary, NULL, NULL);
    if (!program || !cl->BuildProgram(program, 1, &device->id, device->build_options, NULL, NULL))
        return program;
    cl->ReleaseProgram(program);
    return NULL;
}

cl_program cache_load(const char *folder, const clconvrt_device *device, const char *source)
{
    char path[PATH_MAX];
    size_t size = 0;
    unsigned char *entry = find_entry(path, folder, device, source) ? read_regular_file(path, &size) : NULL;
    cl_program program = NULL;
    if (entry && size > CHECKSUM_BYTES) {
        uint64_t checksum = checksum_of(entry + CHECKSUM_BYTES, size - CHECKSUM_BYTES, device, source);
        if (!memcmp(entry, &checksum, CHECKSUM_BYTES))
            program = build_binary(device, entry + CHECKSUM_BYTES, size - CHECKSUM_BYTES);
    }
    free(entry);
    return program;
}

/* A program has a place for a binary for each device of its context. -1 on a failure. */
static int position_in(cl_program program, const clconvrt_device *device)
{
    cl_device_id ids[MOST_DEVICES] = {0};
    device->cl.GetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof ids, ids, NULL);
    for (int i = 0; i < MOST_DEVICES; i++)
        if (ids[i] == device->id)
            return i;
    return -1;
}

/* To hand out a binary, PoCL compiles every kernel a second time. That is too dear for a large program,
 * which PoCL's own cache starts quickly anyway. */
static bool is_left_to_driver(const clconvrt_device *device, const char *source)
{
    enum { CHEAP_SOURCE_BYTES = 16 * 1024 };
    const char *pocl_caches = getenv("POCL_KERNEL_CACHE");
    return !strcmp(device->info.platform, POCL_PLATFORM) && strlen(source) > CHEAP_SOURCE_BYTES &&
           !(pocl_caches && *pocl_caches == '0');
}

void cache_store(const char *folder, const clconvrt_device *device, const char *source, cl_program program)
{
    const struct opencl *cl = &device->cl;
    char path[PATH_MAX];
    size_t sizes[MOST_DEVICES] = {0};
    unsigned char *binaries[MOST_DEVICES] = {0};
    int at = position_in(program, device);
    if (at < 0 || is_left_to_driver(device, source) || !find_entry(path, folder, device, source) ||
        cl->GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL) || !sizes[at])
        return;
    unsigned char *entry = malloc(CHECKSUM_BYTES + sizes[at]);
    if (!entry)
        return;
    binaries[at] = entry + CHECKSUM_BYTES;
    if (!cl->GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binaries, binaries, NULL)) {
        uint64_t checksum = checksum_of(binaries[at], sizes[at], device, source);
        replace_file(path, memcpy(entry, &checksum, CHECKSUM_BYTES), CHECKSUM_BYTES + sizes[at]);
    }
    free(entry);
}
