/* Loads and runs the machine code of a native plan. */
#include "runtime/native.h"

#include "runtime/error.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#if defined(__GLIBC__)
#define MATHS_LIBRARY "libm.so.6"
#else
#define MATHS_LIBRARY "libm.so"
#endif

static clconvrt_status bind_imports(struct native_code *code, uint32_t count, clconvrt_error *error)
{
    uint64_t *slots = (void *)code->start;
    code->maths_library = count ? dlopen(MATHS_LIBRARY, RTLD_NOW) : NULL;
    for (uint32_t i = 0; i < count; i++) {
        const char *name = slots[i] < code->bytes ? code->start + slots[i] : "";
        slots[i] = code->maths_library ? (uintptr_t)dlsym(code->maths_library, name) : 0;
        if (!slots[i])
            return report(error, CLCONVRT_UNSUPPORTED, "the plan needs libm: %s", dlerror());
    }
    return CLCONVRT_OK;
}

clconvrt_status load_native_code(const clconvrt_plan *plan, struct native_code *code, clconvrt_error *error)
{
    struct plan_image image = plan_image_of(plan);
    code->addresses = calloc((size_t)plan->header->argument_count + 1, sizeof *code->addresses);
    /* With a zero after it, so that every name ends. */
    char *start =
        mmap(NULL, (size_t)image.bytes + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start != MAP_FAILED) {
        code->start = memcpy(start, plan->strings + plan->header->source + sizeof image, image.bytes);
        code->bytes = (size_t)image.bytes + 1;
    }
    if (!code->start || !code->addresses)
        return report_no_memory(error);
    clconvrt_status status = bind_imports(code, image.import_count, error);
    __builtin___clear_cache(start, start + image.bytes);
    if (!status && mprotect(start, code->bytes, PROT_READ | PROT_EXEC))
        return report(error, CLCONVRT_DEVICE_FAILURE, "cannot make the plan's code executable: %s",
                      strerror(errno));
    return status;
}

void unload_native_code(struct native_code *code)
{
    if (code->start)
        munmap(code->start, code->bytes);
    if (code->maths_library)
        dlclose(code->maths_library);
    free(code->addresses);
}

void run_native_launch(const struct native_code *code, const struct plan_launch *launch,
                       const clconv_threads *threads)
{
    threads->parallel_for(threads->pool, (clconv_task *)(code->start + launch->kernel),
                          code->addresses + launch->first_argument, launch->groups);
}
