#include "lib/driver/key.h"

#include "ir/text.h"

#include <inttypes.h>
#include <string.h>

struct hasher {
    struct context *cx;
    struct table numbers; /* of the variables that the subject defines, in that order */
    uint64_t subject;
    uint64_t family;
    struct shape shape;
    int64_t elements_read;
};

/* Numbers that are data, such as a zero point, do not change what is fast. Those in an index do. */
struct hashes {
    uint64_t as_data;
    uint64_t as_index;
};

static uint64_t mix(uint64_t hash, int64_t word)
{
    hash = (hash + (uint64_t)word + 1) * 0xBF58476D1CE4E5B9U;
    return hash ^ hash >> 29;
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = mix(hash, (unsigned char)*text);
    return mix(hash, 0);
}

static void define_vars(struct hasher *h, struct vars vars)
{
    EACH (var, var, vars)
        table_add(&h->numbers, var, (int64_t)h->numbers.count + 1);
}

static uint64_t hash_var(const struct hasher *h, const struct var *var)
{
    uint64_t hash = mix(mix_text(var->constant, scalar_name(var->type)), table_number(&h->numbers, var));
    for (int d = 0; d < var->shape.count; d++)
        hash = mix(hash, var->shape.at[d]);
    return hash;
}

/* The order of a sum's terms follows the order in which their variables were made, so it must not count. */
static uint64_t join(const struct expr *e, uint64_t hash, uint64_t argument)
{
    return is_op(e, OP_ADD) ? hash + argument : mix(hash, (int64_t)argument);
}

static struct hashes hash_node(const struct hasher *h, const struct table *known, const struct expr *e)
{
    uint64_t own = mix_text(e->var ? hash_var(h, e->var) : 0, scalar_name(e->type));
    /* What becomes of a NaN does not change what is fast. */
    own = e->kind == EXPR_APPLY ? mix_text(own, opcode_info(dropping_nan(e->op))->spelling) : own;
    bool is_integer = e->kind == EXPR_CONST && !is_float(e->type);
    struct hashes hashes = {own, is_integer ? mix(own, e->value.i) : own};
    for (int i = 0; i < e->args.count; i++) {
        const struct hashes *argument = table_get(known, e->args.at[i]);
        bool is_index = e->var && i < e->var->shape.count;
        hashes.as_data = join(e, hashes.as_data, is_index ? argument->as_index : argument->as_data);
        hashes.as_index = join(e, hashes.as_index, argument->as_index);
    }
    return hashes;
}

static void hash_exprs(struct hasher *h, struct exprs roots, bool as_index)
{
    struct table known = {h->cx};
    struct exprs nodes = expr_nodes(h->cx, roots);
    EACH (expr, e, nodes) {
        struct hashes *hashes = NEW(h->cx, struct hashes);
        *hashes = hash_node(h, &known, e);
        table_put(&known, e, hashes);
    }
    EACH (expr, root, roots) {
        const struct hashes *hashes = table_get(&known, root);
        h->subject = mix(h->subject, (int64_t)(as_index ? hashes->as_index : hashes->as_data));
    }
    h->subject = mix(h->subject, roots.count);
}

static void hash_operands(struct hasher *h, const struct stmt *sum)
{
    uint64_t types = 0;
    struct exprs nodes = expr_nodes(h->cx, sum->values);
    EACH (expr, e, nodes)
        if (e->kind == EXPR_READ) {
            types += mix_text(e->var->constant, scalar_name(e->type));
            h->elements_read += e->var->constant ? 0 : shape_elements(e->var->shape);
        }
    h->family = mix(h->family, (int64_t)types);
}

static void hash_stmt(struct hasher *h, const struct stmt *stmt)
{
    uint64_t form = mix_text(0, stmt_kind_name(stmt->kind));
    form = mix(mix(mix(form, stmt->axes.count), stmt->folded.count), stmt->body.count);
    h->family = mix(h->family, (int64_t)form);
    h->subject = mix(h->subject, (int64_t)form);
    struct vars space = stmt_space(h->cx, stmt);
    define_vars(h, space);
    EACH (var, axis, space) {
        PUSH(h->cx, h->shape, extent_of(axis));
        enum role role = axis->role == ROLE_DOT ? ROLE_UNROLL : axis->role;
        h->subject = mix_text(mix(h->subject, extent_of(axis)), role_name(role));
    }
    EACH (stmt, inner, stmt->body)
        hash_stmt(h, inner);
    hash_exprs(h, stmt->place, true);
    hash_exprs(h, stmt->start, false);
    /* The file's format knows a dot product as an unrolled sum of ordinary products. */
    struct exprs values = {0};
    EACH (expr, value, stmt->values)
        PUSH(h->cx, values, without_dot(h->cx, value));
    hash_exprs(h, values, false);
    if (stmt->combiner) {
        hash_exprs(h, stmt->combiner->values, false);
        hash_operands(h, stmt);
    }
    define_vars(h, stmt->results);
}

static const char *hex(struct context *cx, uint64_t hash)
{
    return format(cx, "%016" PRIx64, hash);
}

struct key key_of(struct context *cx, const struct table *answers, const struct decision *decision)
{
    uint64_t kind = mix_text(0, decision->kind);
    struct context *scratch = open_scratch(cx);
    struct hasher h = {scratch, {scratch}, kind, kind};
    hash_stmt(&h, decision->subject);
    PUSH(scratch, h.shape, max64(1, h.elements_read));
    h.shape =
        (struct shape){arena_copy(cx, h.shape.at, (size_t)h.shape.count, sizeof *h.shape.at), h.shape.count};
    close_scratch(scratch);
    const char *earlier = table_get(answers, decision->subject);
    return (struct key){hex(cx, h.subject), hex(cx, mix_text(h.subject, earlier ? earlier : "")),
                        hex(cx, h.family), h.shape};
}

void note_answer(struct table *answers, const struct decision *decision, int candidate)
{
    const char *earlier = table_get(answers, decision->subject);
    /* Later decisions do not see fusion, which is about the layers around, and see packing in the statement.
     */
    if (strcmp(decision->kind, "fusion") != 0 && strcmp(decision->kind, "pack") != 0)
        table_put(
            answers, decision->subject,
            format(answers->cx, "%s%s;", earlier ? earlier : "", decision->candidates[candidate].label));
}

int find_candidate(const struct decision *decision, const char *label)
{
    for (int i = 0; i < decision->count; i++)
        if (!strcmp(decision->candidates[i].label, label))
            return i;
    return -1;
}
