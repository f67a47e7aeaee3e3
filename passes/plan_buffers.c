/* Gives every array that a kernel touches a place: constants one after another, and intermediates in one
 * arena, where those that are never live in the same launch may overlap. */
#include "passes/passes.h"

#include "passes/layers.h"

#include <stdlib.h>

struct tenant {
    struct var *array;
    int64_t bytes;
    int64_t offset;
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
    for (int launch = 0; launch < module->kernels.count; launch++) {
        struct vars buffers = kernel_buffers(cx, module->kernels.at[launch]);
        EACH (var, array, buffers) {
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

static int larger_first(const void *a, const void *b)
{
    const struct tenant *first = *(struct tenant *const *)a;
    const struct tenant *second = *(struct tenant *const *)b;
    if (first->bytes != second->bytes)
        return first->bytes > second->bytes ? -1 : 1;
    return first->array->id < second->array->id ? -1 : 1;
}

/* Takes the lowest gap that is free for the tenant's whole life. `placed` is kept in order of offset. */
static void place(struct context *cx, struct tenants *placed, struct tenant *tenant)
{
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
    if (transient.count)
        qsort(transient.at, (size_t)transient.count, sizeof *transient.at, larger_first);
    struct tenants placed = {0};
    EACH (tenant, tenant, transient) {
        place(cx, &placed, tenant);
        table_add(&module->offsets, tenant->array, tenant->offset);
        module->arena_bytes = max64(module->arena_bytes, tenant->offset + tenant->bytes);
    }
}
