#include "ir/program.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    enum opcode op;
} builtins[] = {{"add", OP_ADD}, {"mul", OP_MUL},         {"min", OP_MIN},
                {"max", OP_MAX}, {"and", OP_AND},         {"or", OP_OR},
                {"xor", OP_XOR}, {"minimum", OP_MINIMUM}, {"maximum", OP_MAXIMUM}};

const char *stmt_kind_name(enum stmt_kind kind)
{
    static const char *const names[] = {"map", "reduce", "scan", "hist", "scatter", "loop"};
    return names[kind];
}

bool builtin_combiner_opcode(const char *name, enum opcode *op)
{
    for (int i = 0; i < COUNT_OF(builtins); i++)
        if (!strcmp(builtins[i].name, name)) {
            *op = builtins[i].op;
            return true;
        }
    return false;
}

static struct expr *neutral_value(struct context *cx, enum opcode op, enum scalar type)
{
    if (is_extreme(op))
        return make_float(cx, type, dropping_nan(op) == OP_MIN ? INFINITY : -INFINITY);
    return make_int(cx, type, op == OP_AND ? -1 : op == OP_MUL);
}

struct combiner *builtin_combiner(struct context *cx, enum opcode op, struct exprs values)
{
    struct combiner *combiner = NEW(cx, struct combiner);
    combiner->builtin = combiner->commutative = true;
    for (int i = 0; i < COUNT_OF(builtins); i++)
        if (builtins[i].op == op)
            combiner->name = builtins[i].name;
    EACH (expr, value, values) {
        struct var *left = new_var(cx, VAR_OPERAND, "a", value->type);
        struct var *right = new_var(cx, VAR_OPERAND, "b", value->type);
        PUSH(cx, combiner->left, left);
        PUSH(cx, combiner->right, right);
        PUSH(cx, combiner->neutral, neutral_value(cx, op, value->type));
        PUSH(cx, combiner->values, make_binary(cx, op, make_var(cx, left), make_var(cx, right)));
    }
    return combiner;
}

bool combiner_part_is(const struct combiner *combiner, int part, enum opcode op)
{
    const struct expr *value = combiner->values.at[part];
    if (!is_op(value, op))
        return false;
    const struct var *a = value->args.at[0]->var;
    const struct var *b = value->args.at[1]->var;
    const struct var *left = combiner->left.at[part];
    const struct var *right = combiner->right.at[part];
    return (a == left && b == right) || (a == right && b == left);
}

void add_results(struct context *cx, struct stmt *stmt, const char *name, struct shape shape)
{
    EACH (expr, value, stmt->values)
        PUSH(cx, stmt->results, new_array(cx, name, value->type, shape));
}

struct stmt *new_map(struct context *cx, const char *name, struct vars axes, struct stmts body,
                     struct exprs values)
{
    struct stmt *stmt = NEW(cx, struct stmt);
    *stmt = (struct stmt){STMT_MAP, .axes = axes, .body = body, .values = values};
    add_results(cx, stmt, name, shape_of_axes(cx, axes));
    return stmt;
}

struct stmt *new_reduce(struct context *cx, const char *name, struct vars folded, struct combiner *combiner,
                        struct stmts body, struct exprs values)
{
    struct stmt *stmt = NEW(cx, struct stmt);
    *stmt =
        (struct stmt){STMT_REDUCE, .folded = folded, .combiner = combiner, .body = body, .values = values};
    add_results(cx, stmt, name, (struct shape){0});
    return stmt;
}

struct stmt *new_copy(struct context *cx, const char *name, struct var *array)
{
    struct vars axes = axes_over(cx, array->shape);
    return new_map(cx, name, axes, (struct stmts){0},
                   one_expr(cx, make_read(cx, array, make_vars(cx, axes), NULL)));
}

struct exprs read_results(struct context *cx, const struct stmt *stmt, struct exprs indices)
{
    struct exprs reads = {0};
    EACH (var, result, stmt->results)
        PUSH(cx, reads, make_read(cx, result, indices, NULL));
    return reads;
}

struct vars stmt_space(struct context *cx, const struct stmt *stmt)
{
    struct vars space = {0};
    vars_append(cx, &space, stmt->axes);
    vars_append(cx, &space, stmt->folded);
    return space;
}

struct exprs stmt_destination(struct context *cx, const struct stmt *stmt)
{
    if (stmt->kind == STMT_HIST) {
        struct exprs indices = make_vars(cx, stmt->axes);
        exprs_append(cx, &indices, stmt->place);
        return indices;
    }
    if (stmt->place.count || stmt->kind == STMT_REDUCE)
        return (struct exprs){stmt->place.at, stmt->place.count};
    return make_vars(cx, stmt_space(cx, stmt));
}

struct exprs stmt_exprs(struct context *cx, const struct stmt *stmt)
{
    struct exprs exprs = {0};
    exprs_append(cx, &exprs, stmt->start);
    exprs_append(cx, &exprs, stmt->place);
    exprs_append(cx, &exprs, stmt->values);
    return exprs;
}

static void collect_stmts(struct context *cx, struct stmts stmts, struct stmts *all)
{
    EACH (stmt, stmt, stmts) {
        PUSH(cx, *all, stmt);
        collect_stmts(cx, stmt->body, all);
    }
}

struct stmts all_stmts(struct context *cx, struct stmts stmts)
{
    struct stmts all = {0};
    collect_stmts(cx, stmts, &all);
    return all;
}

int dot_width_of(const struct stmt *stmt)
{
    const struct var *last = stmt->folded.count ? stmt->folded.at[stmt->folded.count - 1] : NULL;
    return last && last->role == ROLE_DOT ? (int)extent_of(last) : 1;
}

const char *dot_fault(const struct stmt *stmt)
{
    int marked = 0;
    EACH (var, axis, stmt->axes)
        marked += axis->role == ROLE_DOT;
    EACH (var, axis, stmt->folded)
        marked += axis->role == ROLE_DOT;
    if (!marked)
        return NULL;
    if (marked > 1 || stmt->kind != STMT_REDUCE || dot_width_of(stmt) == 1 || stmt->values.count != 1 ||
        !combiner_part_is(stmt->combiner, 0, OP_ADD) || !is_op(stmt->values.at[0], OP_DOT))
        return "only the last axis of a sum of `dot` may be @dot";
    int64_t bytes = (int64_t)dot_width_of(stmt) * scalar_bytes(stmt->values.at[0]->args.at[0]->type);
    return bytes == scalar_bytes(TYPE_I32) ? NULL : "an axis with @dot must cover four bytes or two i16";
}

void clear_roles(struct context *cx, struct stmts stmts)
{
    struct stmts all = all_stmts(cx, stmts);
    EACH (stmt, stmt, all) {
        struct vars space = stmt_space(cx, stmt);
        EACH (var, axis, space)
            axis->role = ROLE_SERIAL;
    }
}

void stmts_append(struct context *cx, struct stmts *stmts, struct stmts more)
{
    EACH (stmt, stmt, more)
        PUSH(cx, *stmts, stmt);
}

struct stmts one_stmt(struct context *cx, struct stmt *stmt)
{
    return (struct stmts){arena_copy(cx, &stmt, 1, sizeof stmt), 1};
}
