/* Takes a loaded source through the passes, and on to a plan. */
#include "lib/driver/compiler.h"

#include "codegen/plan/joined_plan.h"
#include "ir/work.h"
#include "lib/driver/advisor.h"
#include "lib/driver/calibration.h"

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

static void compile_size(clconv_compiler *compiler, struct size *size)
{
    if (size->compilation)
        return;
    struct options options = compiler->options;
    size->advisor = compiler->records.count ? new_advisor(compiler) : NULL;
    options.decisions = size->advisor ? &size->advisor->decisions : options.decisions;
    if (compiler->algorithms)
        options.decisions = new_agreement(compiler->algorithms, options.decisions);
    size->compilation = run_passes(&compiler->cx, size->program, options);
    if (size->advisor)
        warn_of_refusals(size->advisor);
}

static struct size *largest_size(struct context *cx, struct sizes sizes)
{
    struct size *largest = sizes.at[0];
    EACH (size, size, sizes)
        if (count_macs(cx, size->program->body) > count_macs(cx, largest->program->body))
            largest = size;
    return largest;
}

struct compilation *compile_once(clconv_compiler *compiler)
{
    struct context *cx = &compiler->cx;
    require_source(compiler);
    if (compiler->size->compilation)
        return compiler->size->compilation;
    compiler->options.target = resolve_target(compiler);
    apply_calibration(compiler);
    /* The size with the most at stake chooses for the others. */
    if (compiler->sizes.count > 1) {
        if (!compiler->algorithms)
            compiler->algorithms =
                arena_copy(cx, &(struct table){cx, .by_text = true}, 1, sizeof(struct table));
        compile_size(compiler, largest_size(cx, compiler->sizes));
    }
    compile_size(compiler, compiler->size);
    compiler->advisor = compiler->size->advisor;
    return compiler->size->compilation;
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

static struct plan_draft write_plan_with(const struct compilation *compilation, struct written_code code,
                                         int64_t macs)
{
    struct plan_contents contents = {&compilation->module, code, compilation->options.target.name, macs};
    struct plan_draft draft = draft_plan(compilation->cx, &contents);
    fill_constants(compilation->cx, &compilation->module, draft.constants);
    seal_plan(draft);
    return draft;
}

struct plan_draft write_plan(const struct compilation *compilation, int64_t macs)
{
    struct kernel_writer *writer = compilation->module.writer;
    return write_plan_with(compilation, writer->finish(writer), macs);
}

static void require_constants(struct context *cx, const struct size *size)
{
    EACH (var, input, size->inputs)
        if (input->constant && !input->data)
            fail(cx, FAULT_INPUT, "const input '%s', %s, has no value, and a plan is compiled from it",
                 input->name, array_text(cx, input));
}

struct plan_draft write_bare_plan(clconv_compiler *compiler)
{
    require_source(compiler);
    require_constants(&compiler->cx, compiler->size);
    const struct compilation *compilation = compile_once(compiler);
    report_progress(compiler, "constants", 0);
    return write_plan_with(compilation, (struct written_code){.extensions = ""}, 0);
}

void make_plan(clconv_compiler *compiler)
{
    struct context *cx = &compiler->cx;
    EACH (size, size, compiler->sizes)
        require_constants(cx, size);
    compile_once(compiler);
    int count = compiler->sizes.count;
    struct sized_plan *plans = NEW_ARRAY(cx, struct sized_plan, count);
    for (int i = 0; i < count; i++) {
        struct size *size = compiler->sizes.at[i];
        compile_size(compiler, size);
        report_progress(compiler, wants_native(compiler) ? "machine code" : "constants", 0);
        plans[i] = (struct sized_plan){size->name,
                                       write_plan(size->compilation, count_macs(cx, size->program->body))};
    }
    struct plan_draft draft = count > 1 ? join_plans(cx, plans, count) : plans[0].plan;
    compiler->plan = draft.bytes;
    compiler->plan_size = draft.size;
}
