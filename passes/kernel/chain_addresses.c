/* Mesa spends four instructions on an address from its buffer, and one on an address from another. So where a
 * block's accesses to an array lie at distances that recur, each steps from the one before.
 * Needs: `walk-pointers`. No later pass may rewrite the steps. */
#include "passes/passes.h"

#include "ir/linear.h"

/* A distance takes two registers, and as many instructions as one link saves. */
enum { LEAST_USES = 2, LEAST_USES_IN_LOOP = 3, MOST_DISTANCES = 3 };

struct visit {
    struct step *step;
    struct chain_link *link;
    struct visit *before; /* to the same stream or place */
    int64_t byte;
    bool is_listed;
};

struct chainer {
    struct context *cx;
    const struct kernel *kernel;
    const struct walk *walk;
    struct table latest; /* the last visit to each stream or place */
    struct table uses;   /* of each distance, by its text */
    struct {
        LIST_OF(struct visit *);
    } visits;
};

static const char *distance_key(const struct chainer *c, const struct chain_link *link)
{
    return format(c->cx, "%lld", (long long)link->bytes);
}

static void add_access(struct chainer *c, struct step *step, const struct expr *load)
{
    struct context *cx = c->cx;
    struct var *array = load ? load->var : step->var;
    struct expr *offset = load ? load->args.at[LOAD_OFFSET] : step->args.at[STORE_OFFSET];
    const void *stream = load && c->walk ? table_get(&c->walk->stream_of, load) : NULL;
    if (array->memory != MEMORY_GLOBAL || vars_has(c->kernel->images, array) ||
        (!stream && !is_index_math(offset)))
        return;
    int64_t constant;
    struct expr *base = split_constant(cx, offset, &constant);
    const void *place = stream ? stream : make_load(cx, array, 1, base, NULL, NULL);
    struct visit *access = NEW(cx, struct visit);
    *access = (struct visit){step, NEW(cx, struct chain_link), table_get(&c->latest, place),
                             .byte = constant * scalar_bytes(array->type)};
    *access->link =
        (struct chain_link){load, .bytes = access->before ? access->byte - access->before->byte : 0};
    if (access->link->bytes > 0 && access->link->bytes <= INT32_MAX / 4)
        table_add(&c->uses, distance_key(c, access->link), 1);
    table_put(&c->latest, place, access);
    PUSH(cx, c->visits, access);
}

/* A load that only stands in for another is not one. */
static void add_loads(struct chainer *c, struct table *seen, struct step *step, struct exprs exprs)
{
    EACH (expr, e, exprs) {
        if (!table_visit(seen, e))
            continue;
        if (e->kind == EXPR_LOAD)
            add_access(c, step, e);
        else
            add_loads(c, seen, step, e->args);
    }
}

static void list_link(struct context *cx, struct visit *access)
{
    if (!access->is_listed)
        PUSH(cx, access->step->links, access->link);
    access->is_listed = true;
}

static void chain_block(struct context *cx, const struct kernel *kernel, struct steps steps,
                        const struct walk *walk)
{
    struct chainer c = {cx, kernel, walk, {cx}, {cx, .by_text = true}};
    EACH (step, step, steps) {
        if (step->kind == STEP_DECLARE || step->kind == STEP_ASSIGN || step->kind == STEP_STORE)
            add_loads(&c, &(struct table){cx}, step, step->args);
        if (step->kind == STEP_STORE)
            add_access(&c, step, NULL);
        chain_block(cx, kernel, step->body, step->walk ? step->walk : walk);
        chain_block(cx, kernel, step->otherwise, walk);
    }
    struct table taken = {cx, .by_text = true};
    int distances = 0;
    EACH (visit, access, c.visits) {
        const char *key = distance_key(&c, access->link);
        if (table_number(&c.uses, key) < (walk ? LEAST_USES_IN_LOOP : LEAST_USES) ||
            (distances == MOST_DISTANCES && !table_number(&taken, key)))
            continue;
        distances += table_visit(&taken, key);
        access->link->from = access->before->link;
        list_link(cx, access->before);
        list_link(cx, access);
    }
}

void pass_chain_addresses(struct compilation *c, struct kernel *kernel)
{
    if (kernel->has_short_offsets && c->options.target.chains_addresses)
        chain_block(c->cx, kernel, kernel->body, NULL);
}
