#include "codegen/native/native.h"

#include "codegen/native/cache.h"
#include "codegen/native/elf_writer.h"
#include "codegen/native/image.h"
#include "runtime/plan_format.h"

#include <elf.h>
#include <inttypes.h>

struct native_writer {
    struct kernel_writer writer;
    struct context *cx;
    const struct backend *backend;
    const struct processor *processor;
    struct unit_cache cache;
    struct units units;
    struct table by_hash; /* of their bitcode */
};

static const char *write_kernel(struct kernel_writer *self, struct context *scratch,
                                const struct kernel *kernel, int launch)
{
    struct native_writer *w = (struct native_writer *)self;
    struct text bitcode = w->backend->translate_kernel(scratch, w->processor, kernel);
    const char *hash = format(w->cx, "%zu %" PRIx64, bitcode.size, plan_hash(0, bitcode.bytes, bitcode.size));
    struct unit *unit = table_get(&w->by_hash, hash);
    if (unit && !memcmp(unit->bitcode.bytes, bitcode.bytes, bitcode.size))
        return unit->name;
    unit = NEW(w->cx, struct unit);
    *unit = (struct unit){
        format(w->cx, "k%d_%s", launch, identifier_from(scratch, kernel->origin->results.at[0]->name)),
        {w->cx}};
    text_append(&unit->bitcode, bitcode.bytes, bitcode.size);
    table_put(&w->by_hash, hash, unit);
    PUSH(w->cx, w->units, unit);
    return unit->name;
}

static struct object *build(const struct native_writer *w, struct units units)
{
    struct units missing = {0};
    EACH (unit, unit, units)
        if (!unit->code.size && !fetch_unit(&w->cache, unit))
            PUSH(w->cx, missing, unit);
    w->backend->compile(w->cx, w->processor, missing, false);
    EACH (unit, unit, missing)
        keep_unit(&w->cache, unit);
    return join_units(w->cx, w->processor, units);
}

static struct written_code finish(struct kernel_writer *writer)
{
    const struct native_writer *w = (struct native_writer *)writer;
    if (!w->processor->needs)
        fail(w->cx, FAULT_UNSUPPORTED, "a %s runs no plans: use --emit object", w->processor->target);
    struct written_code code = {.extensions = format(w->cx, PLAN_NATIVE_CODE " %s", w->processor->needs),
                                .places = {w->cx, .by_text = true}};
    code.bytes = link_image(build(w, w->units), &code.places);
    return code;
}

struct kernel_writer *new_native_writer(struct context *cx, const struct backend *backend,
                                        const struct processor *processor, const char *cache_folder)
{
    struct native_writer *w = NEW(cx, struct native_writer);
    *w = (struct native_writer){
        {write_kernel, finish},          cx, backend, processor, {cx, cache_folder, backend->version},
        .by_hash = {cx, .by_text = true}};
    return &w->writer;
}

const char *native_assembly_of(struct kernel_writer *writer)
{
    const struct native_writer *w = (struct native_writer *)writer;
    struct units copies = {0};
    EACH (unit, unit, w->units)
        PUSH(w->cx, copies, arena_copy(w->cx, unit, 1, sizeof *unit));
    w->backend->compile(w->cx, w->processor, copies, true);
    struct text listing = {w->cx};
    EACH (unit, unit, copies)
        text_printf(&listing, "/* %s */\n%s\n", unit->name, unit->code.bytes);
    return text_string(&listing);
}

static void add_constants(struct object *object, const struct plan_header *plan)
{
    const char *constants = (const char *)plan + (plan->size - plan->constant_bytes);
    struct symbol *symbol = symbol_named(object, RUNNER_CONSTANTS);
    uint64_t offset = add_bytes(object, SECTION_CONSTANTS, constants, (size_t)plan->constant_bytes,
                                (uint64_t)arena_alignment(object->processor));
    *symbol = (struct symbol){symbol->name,        true, false, STT_OBJECT, SECTION_CONSTANTS, offset,
                              plan->constant_bytes};
}

struct object_file native_object_of(const struct module *module, const void *plan, const char *function)
{
    /* For the addresses that calls push, and the area below the stack pointer that x86 lets a function use.
     */
    enum { UNCOUNTED_STACK_BYTES = 256 };
    const struct native_writer *w = (struct native_writer *)module->writer;
    struct unit runner = {
        "run", w->backend->translate_runner(w->cx, w->processor, &(struct runner){plan, module->launches})};
    struct units units = {w->units.at, w->units.count};
    PUSH(w->cx, units, &runner);
    struct object *object = build(w, units);
    add_constants(object, plan);
    struct symbol *entry = symbol_named(object, runner.name);
    entry->name = function;
    entry->is_global = true;

    struct object_file file = {write_elf(object), module->arena_bytes + arena_alignment(w->processor) - 1};
    EACH (unit, unit, w->units)
        file.stack_bytes = max64(file.stack_bytes, unit->stack_bytes);
    file.stack_bytes += runner.stack_bytes + UNCOUNTED_STACK_BYTES;
    return file;
}
