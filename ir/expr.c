/* Interning of expressions, and questions about them. */
#include "ir/expr.h"

#include "ir/table.h"

#include <string.h>

static uint64_t hash_expr(const struct expr *e)
{
    uint64_t hash =
        (uint64_t)e->kind | (uint64_t)e->op << 8 | (uint64_t)e->type << 16 | (uint64_t)e->lanes << 24;
    hash = hash_mix(hash_mix(hash, e->var ? (uint64_t)e->var->id << 32 : 0), (uint64_t)e->value.i);
    EACH (expr, arg, e->args)
        hash = hash_mix(hash, arg->id);
    return hash;
}

static bool same_node(const struct expr *a, const struct expr *b)
{
    if (a->kind != b->kind || a->op != b->op || a->type != b->type || a->lanes != b->lanes ||
        a->value.i != b->value.i || a->var != b->var || a->args.count != b->args.count)
        return false;
    return !a->args.count || !memcmp(a->args.at, b->args.at, (size_t)a->args.count * sizeof *a->args.at);
}

static struct expr **find_slot(const struct context *cx, const struct expr *e, uint64_t hash)
{
    for (size_t i = hash;; i++) {
        struct expr **slot = &cx->interned[i & (cx->interned_capacity - 1)];
        if (!*slot || same_node(*slot, e))
            return slot;
    }
}

static void grow_interned(struct context *cx)
{
    struct expr **old = cx->interned;
    size_t old_capacity = cx->interned_capacity;
    size_t capacity = old_capacity ? 4 * old_capacity : 256;
    cx->interned = NEW_ARRAY(cx, struct expr *, capacity);
    cx->interned_capacity = capacity;
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i])
            *find_slot(cx, old[i], hash_expr(old[i])) = old[i];
}

/* Merges two lists sorted by id into `merged`, if that is not NULL, and returns the union's size. */
static int merge_uses(struct vars a, struct vars b, struct var **merged)
{
    int count = 0;
    for (int i = 0, j = 0; i < a.count || j < b.count; count++) {
        bool from_a = j == b.count || (i < a.count && a.at[i]->id <= b.at[j]->id);
        struct var *next = from_a ? a.at[i++] : b.at[j];
        j += j < b.count && b.at[j] == next;
        if (merged)
            merged[count] = next;
    }
    return count;
}

static struct vars union_of_uses(struct context *cx, struct vars a, struct vars b)
{
    int count = merge_uses(a, b, NULL);
    if (count == a.count || count == b.count)
        return count == a.count ? a : b;
    struct vars merged = {NEW_ARRAY(cx, struct var *, count), count};
    merge_uses(a, b, merged.at);
    return merged;
}

static struct expr *new_node(struct context *cx, const struct expr *pattern)
{
    struct expr *e = arena_copy(cx, pattern, 1, sizeof *e);
    e->args.at = arena_copy(cx, pattern->args.at, (size_t)pattern->args.count, sizeof *e->args.at);
    e->args.capacity = 0;
    e->uses = (struct vars){&e->var, e->var != NULL};
    e->depth = 1;
    EACH (expr, arg, e->args) {
        e->uses = union_of_uses(cx, e->uses, arg->uses);
        e->depth = (int)max64(e->depth, arg->depth + 1);
    }
    if (e->depth > MAX_EXPR_DEPTH)
        fail(cx, FAULT_UNSUPPORTED, "an expression is over the limit of %d operations deep", MAX_EXPR_DEPTH);
    if (cx->inner)
        fail(cx, FAULT_BUG, "internal error: an expression was built outside the scratch that is open");
    if (cx->interned_count == MAX_EXPRS)
        fail(cx, FAULT_UNSUPPORTED, "the program is over the limit of %d expressions", MAX_EXPRS);
    e->id = ++root_of(cx)->expr_count;
    cx->interned_count++;
    derive_interval(e);
    if (e->kind == EXPR_LOAD && e->args.count == 1 && e->type == e->var->type)
        e->range = e->var->range;
    return e;
}

struct expr *intern_expr(struct context *cx, struct expr pattern)
{
    if (2 * (size_t)cx->interned_count >= cx->interned_capacity)
        grow_interned(cx);
    uint64_t hash = hash_expr(&pattern);
    struct expr **slot = find_slot(cx, &pattern, hash);
    if (*slot)
        return *slot;
    for (const struct context *outer = cx->outer; outer; outer = outer->outer) {
        struct expr *known = outer->interned_count ? *find_slot(outer, &pattern, hash) : NULL;
        if (known)
            return known;
    }
    return *slot = new_node(cx, &pattern);
}

bool is_value(const struct expr *e, int64_t value)
{
    return e->kind == EXPR_CONST && (is_float(e->type) ? e->value.f == (double)value : e->value.i == value);
}

bool expr_uses(const struct expr *e, const struct var *var)
{
    return vars_has(e->uses, var);
}

bool expr_uses_any(const struct expr *e, struct vars vars)
{
    EACH (var, var, vars)
        if (expr_uses(e, var))
            return true;
    return false;
}

struct vars vars_used_by(struct context *cx, const struct expr *e, struct vars vars)
{
    struct vars used = {0};
    EACH (var, var, vars)
        if (expr_uses(e, var))
            PUSH(cx, used, var);
    return used;
}

struct vars indices_used_by(struct context *cx, const struct expr *e)
{
    struct vars indices = {0};
    EACH (var, var, e->uses)
        if (var->kind == VAR_INDEX)
            PUSH(cx, indices, var);
    return indices;
}

bool is_index_math(const struct expr *e)
{
    EACH (var, var, e->uses)
        if (var->kind != VAR_INDEX)
            return false;
    return true;
}

bool index_in_range(const struct expr *index, int64_t extent)
{
    return index->range.lo >= 0 && index->range.hi < extent;
}

struct exprs read_indices(const struct expr *read)
{
    return (struct exprs){read->args.at, read->var->shape.count};
}

struct expr *read_fallback(const struct expr *read)
{
    int rank = read->var->shape.count;
    return read->args.count > rank ? read->args.at[rank] : NULL;
}

int swizzle_source(const struct expr *swizzle, int lane)
{
    return (int)((uint64_t)swizzle->value.i >> (4 * lane) & 15);
}

static void collect_nodes(struct context *cx, uint64_t walk, struct expr *e, struct exprs *nodes)
{
    if (e->last_walk == walk)
        return;
    e->last_walk = walk;
    EACH (expr, arg, e->args)
        collect_nodes(cx, walk, arg, nodes);
    PUSH(cx, *nodes, e);
}

struct exprs expr_nodes(struct context *cx, struct exprs roots)
{
    struct exprs nodes = {0};
    uint64_t walk = ++root_of(cx)->walks;
    EACH (expr, root, roots)
        collect_nodes(cx, walk, root, &nodes);
    return nodes;
}

struct exprs one_expr(struct context *cx, struct expr *e)
{
    return (struct exprs){arena_copy(cx, &e, 1, sizeof e), 1};
}

void exprs_append(struct context *cx, struct exprs *exprs, struct exprs more)
{
    EACH (expr, e, more)
        PUSH(cx, *exprs, e);
}
