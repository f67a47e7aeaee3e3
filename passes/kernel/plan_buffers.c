/* Gives every array that a kernel touches a place: constants one after another, and intermediates in one
 * arena, where those that are never live in the same launch may overlap. */
#include "passes/passes.h"

#include <stdlib.h>

enum { MOST_ROUNDS = 200, PROMOTION_STEPS = 16 };

struct tenant {
    struct var *array;
    int64_t bytes;
    int64_t offset;
    int64_t best_offset;
    int64_t priority;
    int first; /* launch */
    int last;
};

struct tenants {
    LIST_OF(struct tenant *);
};

static struct tenants find_tenants(struct context *cx, struct module *module)
{
    struct table found = {cx};
    struct tenants tenants = {0};
    for (int launch = 0; launch < module->launches.count; launch++) {
        EACH (var, array, module->launches.at[launch]->buffers) {
            struct tenant *tenant = table_get(&found, array);
            if (!tenant) {
                tenant = NEW(cx, struct tenant);
                *tenant = (struct tenant){array, arena_bytes_for(array_bytes(array)), .first = launch};
                table_put(&found, array, tenant);
                PUSH(cx, tenants, tenant);
            }
            tenant->last = launch;
        }
    }
    return tenants;
}

static int higher_priority_first(const void *a, const void *b)
{
    const struct tenant *first = *(struct tenant *const *)a;
    const struct tenant *second = *(struct tenant *const *)b;
    if (first->priority != second->priority)
        return first->priority > second->priority ? -1 : 1;
    return first->array->id < second->array->id ? -1 : 1;
}

/* Takes the lowest gap that is free for the tenant's whole life. `placed` is kept in order of offset. */
static void place(struct context *cx, struct tenants *placed, struct tenant *tenant)
{
    tenant->offset = 0;
    EACH (tenant, other, *placed) {
        if (other->last < tenant->first || other->first > tenant->last)
            continue;
        if (other->offset >= tenant->offset + tenant->bytes)
            break;
        tenant->offset = max64(tenant->offset, other->offset + other->bytes);
    }
    PUSH(cx, *placed, tenant);
    for (int at = placed->count - 1; at && placed->at[at - 1]->offset > tenant->offset; at--) {
        placed->at[at] = placed->at[at - 1];
        placed->at[at - 1] = tenant;
    }
}

/* Returns the size of the arena. */
static int64_t place_all(struct context *cx, struct tenants tenants)
{
    if (tenants.count)
        qsort(tenants.at, (size_t)tenants.count, sizeof *tenants.at, higher_priority_first);
    struct tenants placed = {0};
    int64_t bytes = 0;
    EACH (tenant, tenant, tenants) {
        place(cx, &placed, tenant);
        bytes = max64(bytes, tenant->offset + tenant->bytes);
    }
    return bytes;
}

/* Larger arrays go first, which can leave gaps. While the arena is over a cap, those that stick out move up
 * in the order. */
static int64_t pack_arena(struct context *cx, struct tenants tenants, int64_t cap)
{
    EACH (tenant, tenant, tenants)
        tenant->priority = tenant->bytes;
    int64_t least = INT64_MAX;
    for (int round = 0; round < (cap ? MOST_ROUNDS : 1) && least > cap; round++) {
        int64_t bytes = place_all(cx, tenants);
        bool is_best = bytes < least;
        least = min64(least, bytes);
        EACH (tenant, tenant, tenants) {
            if (is_best)
                tenant->best_offset = tenant->offset;
            if (tenant->offset + tenant->bytes >= least)
                tenant->priority += least / PROMOTION_STEPS;
        }
    }
    return least;
}

/* Where there are several inputs, what is prepared from one may move to a buffer in which nothing overlaps.
 */
static int64_t largest_buffer(const struct module *module, struct tenants tenants)
{
    int inputs = 0;
    EACH (var, param, module->program->params)
        inputs += !param->constant;
    int64_t largest = max64(module->constant_bytes, module->arena_bytes);
    int64_t total = 0;
    EACH (tenant, tenant, tenants) {
        largest = max64(largest, tenant->bytes);
        total += tenant->bytes;
    }
    return inputs > 1 ? total : largest;
}

void pass_plan_buffers(struct compilation *c)
{
    struct context *cx = c->cx;
    struct module *module = &c->module;
    struct tenants tenants = find_tenants(cx, module);
    struct tenants transient = {0};
    EACH (tenant, tenant, tenants) {
        struct var *array = tenant->array;
        if (array->constant) {
            PUSH(cx, module->constants, array);
            table_add(&module->offsets, array, module->constant_bytes);
            module->constant_bytes += tenant->bytes;
        } else if (!vars_has(module->program->params, array) && !vars_has(module->program->outputs, array)) {
            PUSH(cx, transient, tenant);
        }
    }
    module->arena_bytes = pack_arena(cx, transient, c->options.max_memory);
    EACH (tenant, tenant, transient)
        table_add(&module->offsets, tenant->array, tenant->best_offset);
    c->outgrew_short_offsets =
        !c->options.target.machine->optimises_loops && largest_buffer(module, tenants) > UINT32_MAX;
}
