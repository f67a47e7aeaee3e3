#include "lib/driver/launches.h"

#include "ir/work.h"
#include "lib/driver/compiler.h"
#include "passes/analysis/readers.h"

static void add_layer(struct context *cx, struct layer_list *list, struct layer_record *layer)
{
    EACH (layer_record, known, *list)
        if (known == layer)
            return;
    if (layer)
        PUSH(cx, *list, layer);
}

struct layer_list *layers_of_launches(const struct compilation *compilation)
{
    struct context *cx = compilation->cx;
    const struct layers *layers = compilation->layers;
    struct dispatches kernels = compilation->module.launches;
    struct layer_list *lists = NEW_ARRAY(cx, struct layer_list, kernels.count);
    struct layer_record *owner = layers->count ? layers->at[layers->count - 1] : NULL;
    for (int i = kernels.count - 1; i >= 0; i--) {
        const struct stmt *origin = kernels.at[i]->origin;
        owner = layer_of(layers, origin) ? layer_of(layers, origin) : owner;
        struct stmts nested = all_stmts(cx, origin->body);
        EACH (stmt, stmt, nested) {
            struct layer_record *layer = layer_of(layers, stmt);
            add_layer(cx, &lists[i], layer == owner ? NULL : layer);
        }
        add_layer(cx, &lists[i], owner);
    }
    return lists;
}

const char *shapes_of_layers(struct context *cx, struct layer_list layers)
{
    struct text text = {cx};
    EACH (layer_record, layer, layers) {
        const struct var *result = layer->result;
        text_printf(&text, "%s%s", text.size ? " > " : "", array_text(cx, result));
        if (layer->macs)
            text_printf(&text, " sum of %lld", (long long)(layer->macs / shape_elements(result->shape)));
    }
    return text_string(&text);
}

/* The type of the operands of the first sum of products, before they are widened. */
static clconvrt_type operand_type(struct context *cx, struct stmt *origin)
{
    struct stmts all = all_stmts(cx, one_stmt(cx, origin));
    EACH (stmt, stmt, all) {
        if (!stmt->combiner || !is_product(stmt->values.at[0]))
            continue;
        if (!is_float(stmt->values.at[0]->type))
            return CLCONVRT_I8;
        struct exprs reads = reads_in(cx, stmt);
        return (clconvrt_type)(reads.count ? reads.at[0]->type : stmt->values.at[0]->type);
    }
    return CLCONVRT_F32;
}

static bool is_in_arena(const struct module *module, const struct var *array)
{
    return !array->constant && !vars_has(module->program->params, array) &&
           !vars_has(module->program->outputs, array);
}

static void count_memory(struct context *cx, const struct module *module, clconv_launch *launches)
{
    struct table next_launch = {cx}; /* the first that has not yet been charged for an array */
    for (int i = 0; i < module->launches.count; i++) {
        struct vars buffers = module->launches.at[i]->buffers;
        EACH (var, array, buffers) {
            launches[i].bytes += (uint64_t)array_bytes(array);
            int64_t next = table_number(&next_launch, array);
            for (int64_t live = next ? next : i; live <= i && is_in_arena(module, array); live++)
                launches[live].live_bytes += (uint64_t)array_bytes(array);
            table_add(&next_launch, array, i + 1 - next);
        }
    }
}

const char *algorithm_of(const struct stmt *origin, int64_t macs)
{
    return origin->notes.algorithm ? algorithm_name(origin->notes.algorithm) : macs ? "direct" : "none";
}

static clconv_launch *describe_launches(const struct compilation *compilation)
{
    struct context *cx = compilation->cx;
    struct dispatches kernels = compilation->module.launches;
    const struct layer_list *lists = layers_of_launches(compilation);
    clconv_launch *launches = NEW_ARRAY(cx, clconv_launch, kernels.count);
    for (int i = 0; i < kernels.count; i++) {
        struct stmt *origin = (struct stmt *)kernels.at[i]->origin;
        int64_t macs = count_macs(cx, one_stmt(cx, origin));
        launches[i] =
            (clconv_launch){.layer = lists[i].count ? lists[i].at[lists[i].count - 1]->result->name : "",
                            .shapes = shapes_of_layers(cx, lists[i]),
                            .algorithm = algorithm_of(origin, macs),
                            .operand_type = operand_type(cx, origin),
                            .macs = (uint64_t)macs};
    }
    count_memory(cx, &compilation->module, launches);
    return launches;
}

struct request {
    int index;
    const clconv_launch **launch;
};

static void describe_launch(clconv_compiler *compiler, void *argument)
{
    const struct request *request = argument;
    const struct compilation *compilation = compile_once(compiler);
    int count = compilation->module.launches.count;
    if (request->index < 0 || request->index >= count)
        fail(&compiler->cx, FAULT_INPUT, "there is no launch %d: the plan has %d", request->index, count);
    if (compiler->size->described != compilation) {
        compiler->size->launches = describe_launches(compilation);
        compiler->size->described = compilation;
    }
    *request->launch = &compiler->size->launches[request->index];
}

clconvrt_status clconv_describe_launch(clconv_compiler *compiler, int index, const clconv_launch **launch,
                                       clconvrt_error *error)
{
    return compiler_run_passes(compiler, describe_launch, &(struct request){index, launch}, error);
}
