/* Takes a loaded source through the passes, and on to a plan. */
#include "lib/driver/compiler.h"

#include "ir/work.h"
#include "lib/driver/advisor.h"

#include <string.h>

void clconv_set_progress(clconv_compiler *compiler, clconv_progress *progress, void *data)
{
    compiler->options.progress = progress;
    compiler->options.progress_data = data;
}

static void report_progress(const clconv_compiler *compiler, const char *step, int done)
{
    if (compiler->options.progress)
        compiler->options.progress(compiler->options.progress_data, step, done, 1);
}

clconvrt_status compiler_run_passes(clconv_compiler *compiler, void (*work)(clconv_compiler *, void *),
                                    void *argument, clconvrt_error *error)
{
    clconvrt_status status = compiler_run(compiler, work, argument, error);
    report_progress(compiler, NULL, 1);
    return status;
}

struct compilation *compile_once(clconv_compiler *compiler)
{
    if (compiler->compilation)
        return compiler->compilation;
    const struct program *program = require_source(compiler);
    compiler->options.target = resolve_target(compiler);
    compiler->advisor = compiler->records.count ? new_advisor(compiler) : NULL;
    compiler->options.decisions = compiler->advisor ? &compiler->advisor->decisions : NULL;
    compiler->compilation = run_passes(&compiler->cx, program, compiler->options);
    if (compiler->advisor)
        warn_of_refusals(compiler->advisor);
    return compiler->compilation;
}

/* The constant statements all run in one LLVM module, straight into the plan. */
static void fill_constants(struct context *cx, const struct module *module, char *constants)
{
    struct table memory = {cx};
    EACH (var, array, module->constants) {
        char *place = constants + table_number(&module->offsets, array);
        if (array->data)
            memcpy(place, array->data, (size_t)array_bytes(array));
        else
            table_put(&memory, array, place);
    }
    struct stmts needed = live_stmts(cx, module->program->body, module->constants);
    if (needed.count)
        evaluate_constants(cx, needed, &memory);
}

struct plan_draft write_plan(const struct compilation *compilation, int64_t macs)
{
    struct plan_contents contents = {&compilation->module, compilation->options.target.name, macs};
    struct plan_draft draft = draft_plan(compilation->cx, &contents);
    fill_constants(compilation->cx, &compilation->module, draft.constants);
    seal_plan(draft);
    return draft;
}

void make_plan(clconv_compiler *compiler)
{
    struct context *cx = &compiler->cx;
    EACH (var, input, compiler->inputs)
        if (input->constant && !input->data)
            fail(cx, FAULT_INPUT, "const input '%s', %s, has no value, and a plan is compiled from it",
                 input->name, array_text(cx, input));
    const struct compilation *compilation = compile_once(compiler);
    report_progress(compiler, "constants", 0);
    struct plan_draft draft = write_plan(compilation, count_macs(cx, compiler->program->body));
    compiler->plan = draft.bytes;
    compiler->plan_size = draft.size;
}
