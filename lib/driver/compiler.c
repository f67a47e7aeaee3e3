/* A compiler's life, and the way into its work and out again. */
#include "lib/driver/compiler.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

const char *clconv_version(void)
{
    return PACKAGE_VERSION;
}

clconv_compiler *clconv_create(void)
{
    return calloc(1, sizeof(clconv_compiler));
}

void clconv_destroy(clconv_compiler *compiler)
{
    if (compiler)
        context_release(&compiler->cx);
    free(compiler);
}

static const clconvrt_status statuses[] = {
    [FAULT_NONE] = CLCONVRT_OK,
    [FAULT_INPUT] = CLCONVRT_BAD_INPUT,
    [FAULT_UNSUPPORTED] = CLCONVRT_UNSUPPORTED,
    [FAULT_DEVICE] = CLCONVRT_DEVICE_FAILURE,
    [FAULT_MEMORY] = CLCONVRT_NO_MEMORY,
    [FAULT_BUG] = CLCONVRT_INTERNAL,
};

struct call {
    clconv_compiler *compiler;
    void (*work)(clconv_compiler *, void *);
    void *argument;
};

static void perform(struct context *cx, void *argument)
{
    const struct call *call = argument;
    (void)cx;
    call->work(call->compiler, call->argument);
}

clconvrt_status compiler_run(clconv_compiler *compiler, void (*work)(clconv_compiler *, void *),
                             void *argument, clconvrt_error *error)
{
    /* Numbers are read and written with a point, whatever locale the application has chosen. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t callers = uselocale(plain);
    clconvrt_status status =
        statuses[context_run(&compiler->cx, perform, &(struct call){compiler, work, argument})];
    uselocale(callers);
    if (plain)
        freelocale(plain);
    if (status && error) {
        error->status = status;
        snprintf(error->message, sizeof error->message, "%s", compiler->cx.message);
    }
    return status;
}

void require_runtime(struct context *cx, clconvrt_status status, const clconvrt_error *error)
{
    for (enum fault fault = FAULT_INPUT; status && fault <= FAULT_BUG; fault++)
        if (statuses[fault] == status)
            fail(cx, fault, "%s", error->message);
}

void require_loaded(clconv_compiler *compiler)
{
    if (!compiler->size)
        fail(&compiler->cx, FAULT_INPUT, "no source is loaded");
}

struct program *require_source(clconv_compiler *compiler)
{
    require_loaded(compiler);
    if (!compiler->program->body.count)
        fail(&compiler->cx, FAULT_INPUT,
             "%s is a plan, which can only be run and timed; this needs its source",
             compiler->source.text.name);
    return compiler->program;
}

bool has_compiled(const clconv_compiler *compiler)
{
    EACH (size, size, compiler->sizes)
        if (size->compilation)
            return true;
    return false;
}

void clconv_set_warning(clconv_compiler *compiler, clconv_warning *warning, void *data)
{
    compiler->warning = warning;
    compiler->warning_data = data;
}

void warn(const clconv_compiler *compiler, const char *message)
{
    if (compiler->warning)
        compiler->warning(compiler->warning_data, message);
}
