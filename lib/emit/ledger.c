#include "lib/emit/ledger.h"

struct clerk {
    struct context *cx;
    const struct layers *layers;
    struct table accounts; /* of each layer */
    struct table unbooked; /* constants of the plan that no layer has been charged for */
    struct table results;  /* the arrays that hold a layer, or a part of one */
};

const char *figure_name(enum figure figure)
{
    static const char *const names[] = {"macs",       "recomputed_macs", "launches",         "weight_bytes",
                                        "bias_bytes", "scale_bytes",     "activation_bytes", "scratch_bytes"};
    return names[figure];
}

static struct account *account_of(const struct clerk *c, const struct stmt *stmt, struct account *otherwise)
{
    const struct layer_record *layer = layer_of(c->layers, stmt);
    return layer ? table_get(&c->accounts, layer) : otherwise;
}

static void book_constant(struct clerk *c, struct account *account, enum figure figure, const struct expr *e)
{
    while (is_op(e, OP_CONVERT))
        e = e->args.at[0];
    if (e->kind != EXPR_READ || table_number(&c->unbooked, e->var) < 1)
        return;
    table_add(&c->unbooked, e->var, -1);
    account->figures[figure] += array_bytes(e->var);
}

/* Requantisation adds its rounding terms in 64 bits; they belong with the scales. */
static bool adds_bias(const struct expr *e)
{
    return (is_op(e, OP_ADD) || is_op(e, OP_SUB)) && e->type != TYPE_I64;
}

static void book_constants(struct clerk *c, struct account *account, const struct stmt *stmt)
{
    EACH (stmt, inner, stmt->body)
        book_constants(c, account_of(c, inner, account), inner);
    EACH (expr, start, stmt->start)
        book_constant(c, account, FIGURE_BIAS_BYTES, start);
    struct exprs nodes = expr_nodes(c->cx, stmt_exprs(c->cx, stmt));
    EACH (expr, e, nodes)
        for (int i = 0; !stmt->combiner && adds_bias(e) && i < e->args.count; i++)
            book_constant(c, account, FIGURE_BIAS_BYTES, e->args.at[i]);
    EACH (expr, e, nodes)
        book_constant(c, account, stmt->combiner ? FIGURE_WEIGHT_BYTES : FIGURE_SCALE_BYTES, e);
}

static int64_t scratch_of(const struct clerk *c, const struct dispatch *kernel)
{
    int64_t bytes = kernel->local_bytes;
    EACH (var, array, kernel->written)
        bytes += table_number(&c->results, array) ? 0 : array_bytes(array);
    return bytes;
}

struct ledger draw_up_ledger(const struct compilation *compilation)
{
    struct context *cx = compilation->cx;
    const struct module *module = &compilation->module;
    struct clerk c = {cx, compilation->layers, {cx}, {cx}, {cx}};
    struct ledger ledger = {NEW_ARRAY(cx, struct account, c.layers->count)};
    EACH (layer_record, layer, *c.layers) {
        struct account *account = &ledger.accounts[ledger.count++];
        *account = (struct account){layer,
                                    {[FIGURE_MACS] = layer->macs,
                                     [FIGURE_RECOMPUTED_MACS] = layer->recomputed_macs,
                                     [FIGURE_ACTIVATION_BYTES] = array_bytes(layer->result)}};
        table_put(&c.accounts, layer, account);
    }
    EACH (var, constant, module->constants)
        table_add(&c.unbooked, constant, 1);
    EACH (stmt, stmt, module->program->body)
        EACH (var, result, stmt->results)
            table_add(&c.results, result, stmt->notes.layer > 0);
    /* A launch that a later pass added prepares for the next one that has a layer. */
    struct account *account = &ledger.accounts[ledger.count - 1];
    for (int i = module->launches.count - 1; i >= 0; i--) {
        const struct dispatch *kernel = module->launches.at[i];
        account = account_of(&c, kernel->origin, account);
        int64_t *figures = account->figures;
        figures[FIGURE_LAUNCHES]++;
        figures[FIGURE_SCRATCH_BYTES] = max64(figures[FIGURE_SCRATCH_BYTES], scratch_of(&c, kernel));
        book_constants(&c, account, kernel->origin);
    }
    for (int i = 0; i < ledger.count; i++)
        for (int figure = 0; figure < FIGURE_COUNT; figure++)
            ledger.total.figures[figure] =
                saturating_add(ledger.total.figures[figure], ledger.accounts[i].figures[figure]);
    return ledger;
}
