#include "passes/analysis/atomics.h"

static const struct {
    enum opcode op;
    enum atomic atomic;
} primitives[] = {{OP_ADD, ATOMIC_ADD}, {OP_MIN, ATOMIC_MIN}, {OP_MAX, ATOMIC_MAX},
                  {OP_AND, ATOMIC_AND}, {OP_OR, ATOMIC_OR},   {OP_XOR, ATOMIC_XOR}};

/* An operator's own statements may use any operand, so they tie all its parts together. */
static bool looks_at(const struct combiner *combiner, int part, int other)
{
    const struct expr *value = combiner->values.at[part];
    return combiner->body.count || expr_uses(value, combiner->left.at[other]) ||
           expr_uses(value, combiner->right.at[other]);
}

/* For each part, the first of those that it is tied to. */
static int *leaders_of(struct context *cx, const struct combiner *combiner)
{
    int count = combiner->values.count;
    int *leaders = NEW_ARRAY(cx, int, count);
    for (int i = 0; i < count; i++)
        leaders[i] = i;
    for (int part = 0; part < count; part++)
        for (int other = 0; other < count; other++) {
            if (leaders[part] == leaders[other] || !looks_at(combiner, part, other))
                continue;
            int kept = (int)min64(leaders[part], leaders[other]);
            int replaced = (int)max64(leaders[part], leaders[other]);
            for (int i = 0; i < count; i++)
                leaders[i] = leaders[i] == replaced ? kept : leaders[i];
        }
    return leaders;
}

struct combiners independent_parts(struct context *cx, struct combiner *combiner)
{
    const int *leaders = leaders_of(cx, combiner);
    struct combiner *pieces = NEW_ARRAY(cx, struct combiner, combiner->values.count);
    struct combiners all = {0};
    for (int i = 0; i < combiner->values.count; i++) {
        struct combiner *piece = &pieces[leaders[i]];
        if (leaders[i] == i) {
            *piece = (struct combiner){combiner->name, combiner->builtin, combiner->commutative,
                                       .body = combiner->body};
            PUSH(cx, all, piece);
        }
        PUSH(cx, piece->left, combiner->left.at[i]);
        PUSH(cx, piece->right, combiner->right.at[i]);
        PUSH(cx, piece->neutral, combiner->neutral.at[i]);
        PUSH(cx, piece->values, combiner->values.at[i]);
    }
    return all;
}

enum atomic primitive_for(const struct combiner *parts)
{
    for (int i = 0; i < COUNT_OF(primitives); i++)
        if (combiner_part_is(parts, 0, primitives[i].op))
            return primitives[i].atomic;
    return ATOMIC_CMPXCHG;
}

enum atomics tier_for(const struct target *target, enum atomics asked, const struct combiner *parts)
{
    enum scalar type = parts->left.at[0]->type;
    if (asked == ATOMICS_LOCK || parts->values.count > 1 ||
        (scalar_bytes(type) == 8 && !target->has_64_bit_atomics))
        return ATOMICS_LOCK;
    bool primitive = is_integer(type) && scalar_bytes(type) >= 4 && primitive_for(parts) != ATOMIC_CMPXCHG;
    return primitive && asked != ATOMICS_CAS ? ATOMICS_PRIM : ATOMICS_CAS;
}

bool needs_lock(struct context *cx, const struct target *target, enum atomics asked,
                struct combiner *combiner)
{
    struct combiners independent = independent_parts(cx, combiner);
    EACH (combiner, parts, independent)
        if (tier_for(target, asked, parts) == ATOMICS_LOCK)
            return true;
    return false;
}
