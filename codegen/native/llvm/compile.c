/* Compiles units on several threads. Those touch no arena, and each has LLVM's objects to itself. */
#include "codegen/native/llvm/compile.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Config/llvm-config.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From release 18, the bare name also asks for a self-test, which aborts if a second round would gain. */
#if LLVM_VERSION_MAJOR >= 18
#define PASSES NATIVE_PASSES("instcombine<no-verify-fixpoint>")
#else
#define PASSES NATIVE_PASSES("instcombine")
#endif

enum { MOST_THREADS = 64, THREAD_STACK_BYTES = 16 << 20 };

struct task {
    struct unit *unit;
    LLVMMemoryBufferRef code;
    int64_t stack_bytes;
    char failure[400];
};

struct queue {
    const struct processor *processor;
    LLVMCodeGenFileType form;
    struct task *tasks;
    int count;
    atomic_int next;
};

/* The loader runs this once, and LLVM's registry of targets is not safe to fill from two threads. */
__attribute__((constructor)) static void register_targets(void)
{
#define REGISTER(name)                  \
    LLVMInitialize##name##TargetInfo(); \
    LLVMInitialize##name##Target();     \
    LLVMInitialize##name##TargetMC();   \
    LLVMInitialize##name##AsmParser();  \
    LLVMInitialize##name##AsmPrinter()
    REGISTER(X86);
    REGISTER(AArch64);
    REGISTER(ARM);
}

static const char *triple_of(const struct processor *processor)
{
    static const char *const triples[] = {[ARCHITECTURE_X86_64] = "x86_64-unknown-linux-gnu",
                                          [ARCHITECTURE_AARCH64] = "aarch64-unknown-linux-gnu",
                                          [ARCHITECTURE_THUMB] = "thumbv7em-none-unknown-eabihf"};
    return triples[processor->architecture];
}

static LLVMTargetMachineRef create_machine(const struct processor *processor)
{
    LLVMTargetRef target = NULL;
    LLVMGetTargetFromTriple(triple_of(processor), &target, NULL);
    return LLVMCreateTargetMachine(
        target, triple_of(processor), processor->cpu, processor->features, LLVMCodeGenLevelDefault,
        processor->architecture == ARCHITECTURE_THUMB ? LLVMRelocStatic : LLVMRelocPIC, LLVMCodeModelSmall);
}

void set_module_target(LLVMModuleRef module, const struct processor *processor)
{
    LLVMTargetMachineRef machine = create_machine(processor);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
    LLVMSetTarget(module, triple_of(processor));
    LLVMSetModuleDataLayout(module, layout);
    LLVMDisposeTargetData(layout);
    LLVMDisposeTargetMachine(machine);
}

static void hear_diagnostic(LLVMDiagnosticInfoRef info, void *argument)
{
    static const char frame[] = "stack frame size (";
    struct task *task = argument;
    char *words = LLVMGetDiagInfoDescription(info);
    if (LLVMGetDiagInfoSeverity(info) == LLVMDSError)
        snprintf(task->failure, sizeof task->failure, "%s", words);
    else if (strstr(words, frame))
        task->stack_bytes += strtoll(strstr(words, frame) + strlen(frame), NULL, 10);
    LLVMDisposeMessage(words);
}

static void compile_module(struct task *task, LLVMModuleRef module, LLVMTargetMachineRef machine,
                           LLVMCodeGenFileType form)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(module, PASSES, machine, options);
    LLVMDisposePassBuilderOptions(options);
    char *cause = error ? LLVMGetErrorMessage(error) : NULL;
    if (error || LLVMTargetMachineEmitToMemoryBuffer(machine, module, form, &cause, &task->code))
        snprintf(task->failure, sizeof task->failure, "%s", cause);
    (error ? LLVMDisposeErrorMessage : LLVMDisposeMessage)(cause);
}

static void *work(void *argument)
{
    struct queue *queue = argument;
    LLVMTargetMachineRef machine = create_machine(queue->processor);
    for (int i; (i = queue->next++) < queue->count;) {
        struct task *task = &queue->tasks[i];
        LLVMContextRef context = LLVMContextCreate();
        LLVMContextSetDiscardValueNames(context, true);
        LLVMContextSetDiagnosticHandler(context, hear_diagnostic, task);
        LLVMMemoryBufferRef bitcode = LLVMCreateMemoryBufferWithMemoryRange(
            task->unit->bitcode.bytes, task->unit->bitcode.size, "", false);
        LLVMModuleRef module;
        if (!LLVMParseBitcodeInContext2(context, bitcode, &module))
            compile_module(task, module, machine, queue->form);
        LLVMDisposeMemoryBuffer(bitcode);
        LLVMContextDispose(context);
    }
    LLVMDisposeTargetMachine(machine);
    return NULL;
}

/* The caller works too, so it does not matter if a thread cannot start. */
static void work_together(struct queue *queue)
{
    cpu_set_t allowed;
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : CPU_COUNT(&allowed);
    pthread_t threads[MOST_THREADS];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    int started = 0;
    while (started + 1 < min64(MOST_THREADS, min64(cores, queue->count)) &&
           !pthread_create(&threads[started], &attributes, work, queue))
        started++;
    pthread_attr_destroy(&attributes);
    work(queue);
    while (started)
        pthread_join(threads[--started], NULL);
}

static void collect(struct context *cx, void *argument)
{
    const struct queue *queue = argument;
    for (const struct task *task = queue->tasks; task < queue->tasks + queue->count; task++) {
        if (*task->failure || !task->code)
            fail(cx, FAULT_BUG, "internal error: LLVM cannot compile %s for %s: %s", task->unit->name,
                 queue->processor->target, task->failure);
        task->unit->code = (struct text){cx};
        text_append(&task->unit->code, LLVMGetBufferStart(task->code), LLVMGetBufferSize(task->code));
        task->unit->stack_bytes = task->stack_bytes;
    }
}

static int longest_first(const void *a, const void *b)
{
    size_t first = ((const struct task *)a)->unit->bitcode.size;
    size_t second = ((const struct task *)b)->unit->bitcode.size;
    return (first < second) - (first > second);
}

void compile_units(struct context *cx, const struct processor *processor, struct units units,
                   bool as_assembly)
{
    if (!units.count)
        return;
    struct queue queue = {processor, as_assembly ? LLVMAssemblyFile : LLVMObjectFile,
                          NEW_ARRAY(cx, struct task, units.count), units.count};
    for (int i = 0; i < units.count; i++)
        queue.tasks[i].unit = units.at[i];
    qsort(queue.tasks, (size_t)queue.count, sizeof *queue.tasks, longest_first);
    work_together(&queue);
    enum fault fault = context_run(cx, collect, &queue);
    for (int i = 0; i < queue.count; i++)
        LLVMDisposeMemoryBuffer(queue.tasks[i].code);
    if (fault)
        fail_again(cx);
}
