/* The module's entry: owns LLVM's objects, and compiles and runs the translated code. */
#include "codegen/llvm/reference.h"

#include "codegen/llvm/translate.h"

#include <inttypes.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Config/llvm-config.h>
#include <stdio.h>
#include <stdlib.h>

/* From release 18, the bare name also asks for a self-test, which aborts if a second round would gain. */
#if LLVM_VERSION_MAJOR >= 18
#define COMBINE "instcombine<no-verify-fixpoint>"
#else
#define COMBINE "instcombine"
#endif

/* Just enough to keep sums in registers and addresses out of inner loops. */
#define OPTIMISATIONS "function(sroa," COMBINE ",simplifycfg,loop-mssa(licm))"

/* Everything that `release` must free, however the work ends. */
struct job {
    struct stmts body;
    const struct table *memory;
    struct text *text;
    struct translator translator;
    LLVMOrcThreadSafeContextRef shared_context;
    LLVMOrcLLJITRef jit;
    char *printed;
    struct {
        LIST_OF(void *);
    } scratch;
};

/* The loader runs this once, and LLVM's registry of targets is not safe to fill from two threads. */
__attribute__((constructor)) static void register_native_target(void)
{
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
}

static void require_success(struct context *cx, LLVMErrorRef error)
{
    if (!error)
        return;
    char cause[500];
    char *message = LLVMGetErrorMessage(error);
    snprintf(cause, sizeof cause, "%s", message);
    LLVMDisposeErrorMessage(message);
    fail(cx, FAULT_DEVICE, "LLVM cannot run the reference: %s", cause);
}

static void translate(struct context *cx, struct job *job)
{
#if LLVM_VERSION_MAJOR >= 21
    LLVMContextRef context = LLVMContextCreate();
    job->shared_context = LLVMOrcCreateNewThreadSafeContextFromLLVMContext(context);
#else
    job->shared_context = LLVMOrcCreateNewThreadSafeContext();
    LLVMContextRef context = LLVMOrcThreadSafeContextGetContext(job->shared_context);
#endif
    job->translator = (struct translator){cx,
                                          context,
                                          LLVMModuleCreateWithNameInContext("reference", context),
                                          LLVMCreateBuilderInContext(context),
                                          LLVMCreateBuilderInContext(context),
                                          .slot_of = {cx},
                                          .scalars = {cx}};
    translate_stmts(&job->translator, job->body);
    if (LLVMVerifyModule(job->translator.module, LLVMReturnStatusAction, &job->printed))
        fail(cx, FAULT_BUG, "internal error: the reference made invalid LLVM IR: %s", job->printed);
    LLVMDisposeMessage(job->printed);
    job->printed = NULL;
}

static void define_host_functions(struct context *cx, LLVMOrcLLJITRef jit)
{
    LLVMOrcJITDylibRef library = LLVMOrcLLJITGetMainJITDylib(jit);
    for (const struct host_function *host = host_functions; host->name; host++) {
        LLVMJITEvaluatedSymbol symbol = {(uintptr_t)host->address, {LLVMJITSymbolGenericFlagsExported, 0}};
        /* The pair's type has changed its name between releases of LLVM, but not its layout. */
        struct {
            LLVMOrcSymbolStringPoolEntryRef name;
            LLVMJITEvaluatedSymbol symbol;
        } pair = {LLVMOrcLLJITMangleAndIntern(jit, host->name), symbol};
        require_success(cx, LLVMOrcJITDylibDefine(library, LLVMOrcAbsoluteSymbols((void *)&pair, 1)));
    }
}

static LLVMOrcExecutorAddress compile(struct context *cx, struct job *job)
{
    require_success(cx, LLVMOrcCreateLLJIT(&job->jit, NULL));
    define_host_functions(cx, job->jit);
    LLVMModuleRef module = job->translator.module;
    LLVMSetDataLayout(module, LLVMOrcLLJITGetDataLayoutStr(job->jit));
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(module, OPTIMISATIONS, NULL, options);
    LLVMDisposePassBuilderOptions(options);
    require_success(cx, error);

    job->translator.module = NULL; /* the JIT takes it over */
    require_success(
        cx, LLVMOrcLLJITAddLLVMIRModule(job->jit, LLVMOrcLLJITGetMainJITDylib(job->jit),
                                        LLVMOrcCreateNewThreadSafeModule(module, job->shared_context)));
    LLVMOrcExecutorAddress entry = 0;
    require_success(cx, LLVMOrcLLJITLookup(job->jit, &entry, ENTRY_NAME));
    return entry;
}

static void *memory_for(struct context *cx, struct job *job, const struct var *array)
{
    void *given = table_get(job->memory, array);
    if (given || array->data)
        return given ? given : (void *)array->data;
    PUSH(cx, job->scratch, NULL);
    void *scratch = job->scratch.at[job->scratch.count - 1] = calloc((size_t)array_bytes(array), 1);
    if (!scratch)
        fail(cx, FAULT_MEMORY, "out of memory: cannot allocate %" PRId64 " bytes for '%s'",
             array_bytes(array), array->name);
    return scratch;
}

static void run(struct context *cx, void *argument)
{
    struct job *job = argument;
    translate(cx, job);
    struct vars slots = job->translator.slots;
    void **addresses = NEW_ARRAY(cx, void *, slots.count);
    for (int i = 0; i < slots.count; i++)
        addresses[i] = memory_for(cx, job, slots.at[i]);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the JIT gives addresses as integers */
    ((void (*)(void **))(uintptr_t)compile(cx, job))(addresses);
}

static void show(struct context *cx, void *argument)
{
    struct job *job = argument;
    translate(cx, job);
    job->printed = LLVMPrintModuleToString(job->translator.module);
    text_printf(job->text, "%s", job->printed);
}

static void release(struct job *job)
{
    for (int i = 0; i < job->scratch.count; i++)
        free(job->scratch.at[i]);
    LLVMDisposeMessage(job->printed);
    LLVMDisposeBuilder(job->translator.builder);
    LLVMDisposeBuilder(job->translator.prologue);
    if (job->translator.module)
        LLVMDisposeModule(job->translator.module);
    if (job->jit)
        LLVMConsumeError(LLVMOrcDisposeLLJIT(job->jit));
    LLVMOrcDisposeThreadSafeContext(job->shared_context);
}

static void perform(struct context *cx, void (*work)(struct context *, void *), struct job job)
{
    enum fault fault = context_run(cx, work, &job);
    release(&job);
    if (fault)
        fail_again(cx);
}

static void evaluate(struct context *cx, struct stmts body, const struct table *memory)
{
    perform(cx, run, (struct job){body, memory});
}

static void print(struct text *text, struct stmts body)
{
    perform(text->cx, show, (struct job){body, .text = text});
}

__attribute__((visibility("default"))) const struct reference clconv_reference = {evaluate, print};
