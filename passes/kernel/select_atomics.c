/* Makes each update of a shared bin indivisible: by one primitive, by a compare-and-swap loop on its bits,
 * or under a lock. Every access to such a bin is an atomic one on whole words.
 * Needs: no f16 bins; arrays of narrow bins that fill their last word; and bins that need a lock to be
 * shared only within a group. Gives: no STEP_UPDATE. */
#include "passes/passes.h"

#include "ir/linear.h"
#include "passes/analysis/atomics.h"

/* A few for each item keep two bins from waiting for one lock too often. */
enum { LOCKS_PER_ITEM = 4 };

struct selector {
    struct context *cx;
    const struct options *options;
    struct kernel *kernel;
    struct var *locks;
};

/* Where a value lies in an array that is seen as words. */
struct field {
    struct var *array;
    struct expr *word;
    struct expr *shift; /* these two are for values narrower than a word */
    struct expr *mask;
};

static void emit_atomic(struct context *cx, struct steps *out, enum atomic atomic, struct var *array,
                        struct expr *word, struct expr *value, struct var *old)
{
    struct exprs args = one_expr(cx, word);
    PUSH(cx, args, value);
    PUSH(cx, *out, copy_step(cx, (struct step){STEP_ATOMIC, array, args, .atomic = atomic, .old = old}));
}

static void emit_swap(struct context *cx, struct steps *out, struct var *array, struct expr *word,
                      struct expr *expected, struct expr *value, struct var *old)
{
    emit_atomic(cx, out, ATOMIC_CMPXCHG, array, word, value, old);
    PUSH(cx, out->at[out->count - 1]->args, expected);
}

static struct expr *word_of(struct context *cx, int64_t value)
{
    return make_int(cx, TYPE_U32, value);
}

/* Devices are little-endian, as the plan's constants are. */
static struct field field_at(struct context *cx, struct var *array, struct expr *offset)
{
    int bytes = scalar_bytes(array->type);
    if (bytes >= 4)
        return (struct field){array, offset};
    struct expr *position = make_binary_int(cx, OP_MOD, offset, 4 / bytes);
    struct expr *shift = make_binary_int(cx, OP_MUL, position, (int64_t)8 * bytes);
    return (struct field){array, make_binary_int(cx, OP_DIV, offset, 4 / bytes), shift,
                          make_binary(cx, OP_SHL, word_of(cx, (1 << 8 * bytes) - 1), shift)};
}

static struct expr *from_bits(struct context *cx, const struct field *field, struct expr *bits)
{
    if (!field->mask)
        return make_bitcast(cx, field->array->type, bits);
    bits = make_binary(cx, OP_SHR, make_binary(cx, OP_AND, bits, field->mask), field->shift);
    return make_convert(cx, field->array->type, bits);
}

/* The bits outside the field are 0. */
static struct expr *to_bits(struct context *cx, const struct field *field, struct expr *value)
{
    if (!field->mask)
        return make_bitcast(cx, scalar_bytes(value->type) == 8 ? TYPE_I64 : TYPE_U32, value);
    struct expr *moved = make_binary(cx, OP_SHL, make_convert(cx, TYPE_U32, value), field->shift);
    return make_binary(cx, OP_AND, moved, field->mask);
}

static struct steps arithmetic_of(const struct step *update)
{
    int parts = update->combiner->values.count;
    return steps_slice(update->body, parts, update->body.count - parts);
}

static const struct step *store_of(const struct step *update, int part)
{
    return update->body.at[update->body.count - update->combiner->values.count + part];
}

static struct step *while_step(struct context *cx, struct var *condition, struct steps body)
{
    return copy_step(cx, (struct step){STEP_WHILE, .args = one_expr(cx, make_var(cx, condition)), body});
}

/* Bits are compared, so a NaN cannot keep it going. The first round guesses, and so serves as the read. */
static void compare_and_swap(struct context *cx, const struct step *update, struct steps *out)
{
    const struct step *store = store_of(update, 0);
    struct field field = field_at(cx, store->var, update->args.at[0]);
    struct expr *bits = to_bits(cx, &field, store->args.at[STORE_VALUE]);
    struct var *seen = declare_register(cx, out, "seen", make_int(cx, bits->type, 0));
    struct var *pending = declare_register(cx, out, "pending", make_bool(cx, true));
    struct steps round = {0};
    struct expr *expected = make_var(cx, declare_register(cx, &round, "expected", make_var(cx, seen)));
    PUSH(cx, round, declare_step(cx, update->body.at[0]->var, from_bits(cx, &field, expected)));
    steps_append(cx, &round, arithmetic_of(update));
    if (field.mask)
        bits = make_binary(cx, OP_OR, bits,
                           make_binary(cx, OP_AND, expected, make_unary(cx, OP_INVERT, field.mask)));
    emit_swap(cx, &round, field.array, field.word, expected, bits, seen);
    PUSH(cx, round, assign_step(cx, pending, make_binary(cx, OP_NE, make_var(cx, seen), expected)));
    PUSH(cx, *out, while_step(cx, pending, round));
}

static struct expr *half_at(struct context *cx, const struct field *field, int half)
{
    return make_binary_int(cx, OP_ADD, make_binary_int(cx, OP_MUL, field->word, 2), half);
}

static struct expr *read_word(struct context *cx, struct var *array, struct expr *word, struct steps *out)
{
    struct var *old = declare_register(cx, out, "word", word_of(cx, 0));
    emit_atomic(cx, out, ATOMIC_OR, array, word, word_of(cx, 0), old);
    return make_var(cx, old);
}

static struct expr *read_field(struct context *cx, const struct field *field, struct steps *out)
{
    if (scalar_bytes(field->array->type) < 8)
        return from_bits(cx, field, read_word(cx, field->array, field->word, out));
    struct expr *low = make_convert(cx, TYPE_I64, read_word(cx, field->array, half_at(cx, field, 0), out));
    struct expr *high = make_convert(cx, TYPE_I64, read_word(cx, field->array, half_at(cx, field, 1), out));
    return from_bits(cx, field, make_binary(cx, OP_OR, low, make_binary_int(cx, OP_SHL, high, 32)));
}

/* The rest of a narrow value's word may belong to another lock, so it is left as it is. */
static void write_field(struct context *cx, const struct field *field, struct expr *value, struct steps *out)
{
    struct expr *bits = to_bits(cx, field, value);
    if (field->mask) {
        emit_atomic(cx, out, ATOMIC_AND, field->array, field->word, make_unary(cx, OP_INVERT, field->mask),
                    NULL);
        emit_atomic(cx, out, ATOMIC_OR, field->array, field->word, bits, NULL);
    } else if (bits->type == TYPE_I64) {
        for (int half = 0; half < 2; half++)
            emit_atomic(cx, out, ATOMIC_XCHG, field->array, half_at(cx, field, half),
                        make_convert(cx, TYPE_U32, make_binary_int(cx, OP_SHR, bits, (int64_t)32 * half)),
                        NULL);
    } else {
        emit_atomic(cx, out, ATOMIC_XCHG, field->array, field->word, bits, NULL);
    }
}

static struct steps critical_section(struct context *cx, const struct step *update)
{
    int parts = update->combiner->values.count;
    struct step *fence = copy_step(cx, (struct step){STEP_FENCE});
    struct steps steps = one_step(cx, fence);
    for (int i = 0; i < parts; i++) {
        struct field field = field_at(cx, store_of(update, i)->var, update->args.at[0]);
        struct expr *value = read_field(cx, &field, &steps);
        PUSH(cx, steps, declare_step(cx, update->body.at[i]->var, value));
    }
    steps_append(cx, &steps, arithmetic_of(update));
    for (int i = 0; i < parts; i++) {
        struct field field = field_at(cx, store_of(update, i)->var, update->args.at[0]);
        write_field(cx, &field, store_of(update, i)->args.at[STORE_VALUE], &steps);
    }
    PUSH(cx, steps, fence);
    return steps;
}

static struct expr *lock_for(struct selector *s, struct expr *offset)
{
    int64_t count = (int64_t)LOCKS_PER_ITEM * s->kernel->group_size;
    if (!s->locks) {
        struct shape shape = {0};
        PUSH(s->cx, shape, count);
        s->locks = new_array(s->cx, "locks", TYPE_U32, shape);
        s->locks->memory = MEMORY_LOCAL;
        PUSH(s->cx, s->kernel->arrays, s->locks);
    }
    return make_binary_int(s->cx, OP_MOD, offset, count);
}

/* One round takes the lock, updates and lets go, so an item never waits for one that is stalled beside it. */
static void under_lock(struct selector *s, const struct step *update, struct steps *out)
{
    struct context *cx = s->cx;
    struct expr *lock = lock_for(s, update->args.at[0]);
    struct var *pending = declare_register(cx, out, "pending", make_bool(cx, true));
    struct steps round = {0};
    struct var *locked = declare_register(cx, &round, "locked", word_of(cx, 0));
    emit_swap(cx, &round, s->locks, lock, word_of(cx, 0), word_of(cx, 1), locked);
    struct steps holding = critical_section(cx, update);
    emit_atomic(cx, &holding, ATOMIC_XCHG, s->locks, lock, word_of(cx, 0), NULL);
    PUSH(cx, holding, assign_step(cx, pending, make_bool(cx, false)));
    steps_append(cx, &round, steps_if(cx, make_binary_int(cx, OP_EQ, make_var(cx, locked), 0), holding));
    PUSH(cx, *out, while_step(cx, pending, round));
}

static struct steps select_in(struct selector *s, struct steps steps)
{
    struct steps out = {0};
    EACH (step, step, steps) {
        if (step->kind != STEP_UPDATE) {
            step->body = select_in(s, step->body);
            step->otherwise = select_in(s, step->otherwise);
            PUSH(s->cx, out, step);
            continue;
        }
        enum atomics tier = tier_for(&s->options->target, s->options->atomics, step->combiner);
        s->kernel->atomics = tier > s->kernel->atomics ? tier : s->kernel->atomics;
        if (tier == ATOMICS_PRIM)
            emit_atomic(s->cx, &out, primitive_for(step->combiner), store_of(step, 0)->var, step->args.at[0],
                        step->args.at[1], NULL);
        else if (tier == ATOMICS_CAS)
            compare_and_swap(s->cx, step, &out);
        else
            under_lock(s, step, &out);
    }
    return out;
}

static void open_locks(struct context *cx, struct var *locks, struct step *group)
{
    struct var *lock = new_axis(cx, "lock", shape_elements(locks->shape), ROLE_ITEM);
    struct step *open = store_step(cx, locks, make_var(cx, lock), word_of(cx, 0), NULL);
    struct steps body = one_step(cx, loop_step(cx, lock, one_step(cx, open)));
    steps_append(cx, &body, group->body);
    group->body = body;
}

void pass_select_atomics(struct compilation *c, struct kernel *kernel)
{
    struct selector selector = {c->cx, &c->options, kernel};
    kernel->body = select_in(&selector, kernel->body);
    if (selector.locks)
        open_locks(c->cx, selector.locks, kernel->body.at[0]);
}
