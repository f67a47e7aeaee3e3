/* The verifier of segmented IR. What it finds is a bug in a pass or an importer, never the user's fault. */
#include "ir/loop.h"
#include "ir/source.h"
#include "ir/table.h"

struct verifier {
    struct context *cx;
    const char *culprit;
    const struct stmt *stmt;
    struct table defined;
    struct table in_scope;
    struct table checked;
};

static void verify_stmts(struct verifier *v, struct stmts stmts);

static void ensure(struct verifier *v, bool holds, const char *fault)
{
    if (!holds)
        fail(v->cx, FAULT_BUG, "internal error: invalid IR after '%s', in '%s': %s", v->culprit,
             v->stmt && v->stmt->results.count ? v->stmt->results.at[0]->name : "the function", fault);
}

static const char *applied_fault(const struct expr *e)
{
    const struct opcode_info *info = opcode_info(e->op);
    struct expr *const *args = e->args.at;
    if (info->operands ? e->args.count != info->operands : !e->args.count)
        return "wrong number of operands";
    if (!opcode_takes(e->op, args[0]->type))
        return "an operand of a type that the operation does not take";
    if (e->op == OP_DOT)
        return are_dot_factors(args[0]->type, args[1]->type) ? NULL : "factors that no dot product takes";
    EACH (expr, arg, e->args)
        if (e->op == OP_DOT_WORDS && (arg->type != TYPE_I32 || arg->lanes != e->lanes))
            return "a dot product of what are no words";
    if (info->notation == NOTATION_KERNEL)
        return NULL;
    EACH (expr, arg, e->args)
        if (arg->lanes != e->lanes && !(e->op == OP_SELECT && arg == args[0] && arg->lanes == 1))
            return "operands differ in lanes";
    if (e->op == OP_SELECT)
        return args[0]->type == TYPE_BOOL && args[1]->type == args[2]->type ? NULL : "an ill-typed if";
    return e->args.count == 2 && !is_shift(e->op) && args[0]->type != args[1]->type
               ? "operands differ in type"
               : NULL;
}

static const char *read_fault(const struct expr *e)
{
    struct shape shape = e->var->shape;
    if (e->args.count != shape.count && e->args.count != shape.count + 1)
        return "wrong number of indices";
    const struct expr *fallback = read_fallback(e);
    for (int d = 0; d < shape.count; d++) {
        if (e->args.at[d]->type != TYPE_I32)
            return "an index that is not i32";
        if (!fallback && !index_in_range(e->args.at[d], shape.at[d]))
            return "an unsafe read";
    }
    return fallback && fallback->type != e->type ? "a fallback of the wrong type" : NULL;
}

static const char *load_fault(const struct expr *e)
{
    struct expr *const *args = e->args.at;
    if (args[LOAD_OFFSET]->type != TYPE_I32 || args[LOAD_OFFSET]->lanes != 1)
        return "an offset that is not one i32";
    if (e->args.count == 1)
        return NULL;
    bool sound = args[LOAD_GUARD]->type == TYPE_BOOL && args[LOAD_GUARD]->lanes == 1 &&
                 args[LOAD_FALLBACK]->type == e->type && args[LOAD_FALLBACK]->lanes == e->lanes;
    return sound ? NULL : "an ill-typed guard or fallback";
}

const char *node_fault(const struct expr *e)
{
    switch (e->kind) {
    case EXPR_CONST: return NULL;
    case EXPR_VAR: return is_array(e->var) ? "an array used as a scalar" : NULL;
    case EXPR_READ: return read_fault(e);
    case EXPR_LOAD: return load_fault(e);
    case EXPR_APPLY: return applied_fault(e);
    }
    return NULL;
}

static void verify_nodes(struct verifier *v, struct expr *e)
{
    if (!table_visit(&v->checked, e))
        return;
    const char *fault = node_fault(e);
    if (e->kind == EXPR_LOAD || e->lanes != 1)
        fault = "kernel IR in segmented IR";
    if (fault)
        ensure(v, false, format(v->cx, "%s: %s", fault, expr_text(v->cx, e)));
    EACH (expr, arg, e->args)
        verify_nodes(v, arg);
}

static void ensure_in_scope(struct verifier *v, const struct var *var)
{
    if (var->kind != VAR_LITERAL && !table_number(&v->in_scope, var))
        ensure(v, false, format(v->cx, "'%s' is not in scope", var->name));
}

static void verify_exprs(struct verifier *v, struct exprs exprs)
{
    EACH (expr, e, exprs) {
        EACH (var, var, e->uses)
            ensure_in_scope(v, var);
        verify_nodes(v, e);
    }
}

static void enter(struct verifier *v, struct vars vars, enum var_kind kind)
{
    EACH (var, var, vars) {
        ensure(v, table_visit(&v->defined, var), "a variable is defined twice");
        ensure(v, var->kind == kind, "a variable of the wrong kind");
        table_add(&v->in_scope, var, 1);
    }
}

static void leave(struct verifier *v, struct vars vars)
{
    EACH (var, var, vars)
        table_add(&v->in_scope, var, -1);
}

static bool same_types(struct exprs values, struct vars vars)
{
    bool same = values.count == vars.count;
    for (int i = 0; same && i < values.count; i++)
        same = values.at[i]->type == vars.at[i]->type;
    return same;
}

static void verify_results(struct verifier *v, const struct stmt *stmt)
{
    ensure(v, stmt->results.count && same_types(stmt->values, stmt->results),
           "values do not match the results");
    struct shape shape = stmt->results.at[0]->shape;
    EACH (var, result, stmt->results)
        ensure(v, shapes_equal(result->shape, shape), "results differ in shape");
    ensure(v, stmt_destination(v->cx, stmt).count == shape.count, "wrong number of indices for the results");
    EACH (expr, index, stmt->place)
        ensure(v, index->type == TYPE_I32, "a place that is not i32");
    if (!stmt->place.count && stmt->kind != STMT_REDUCE)
        ensure(v, shapes_equal(shape, shape_of_axes(v->cx, stmt_space(v->cx, stmt))),
               "results do not match the axes");
    if (stmt->base)
        ensure(v, shapes_equal(shape, stmt->base->shape) && stmt->base->type == stmt->results.at[0]->type,
               "a scatter does not match its base");
}

static void verify_form(struct verifier *v, const struct stmt *stmt)
{
    bool folds = !has_free_points(stmt);
    ensure(v, folds == (stmt->combiner != NULL) && (folds || !stmt->folded.count), "a misplaced operator");
    ensure(v, (stmt->kind == STMT_SCATTER) == (stmt->base != NULL), "a misplaced base");
    ensure(v, stmt->kind != STMT_REDUCE || !stmt->axes.count, "a reduce with segment axes");
    ensure(v, !stmt->combiner || same_types(stmt->values, stmt->combiner->left),
           "values do not match the operator");
    ensure(v, !stmt->start.count || same_types(stmt->start, stmt->results),
           "the start does not match the results");
    ensure(v, !dot_fault(stmt), dot_fault(stmt));
}

static void verify_loop(struct verifier *v, const struct stmt *loop)
{
    enter(v, stmt_space(v->cx, loop), VAR_INDEX);
    enter(v, loop->carried, VAR_ARRAY);
    verify_stmts(v, loop->body);
    v->stmt = loop;
    const char *fault = loop_fault(v->cx, loop);
    ensure(v, !fault, fault);
    EACH (stmt, inner, loop->body)
        leave(v, inner->results);
    leave(v, loop->carried);
    leave(v, stmt_space(v->cx, loop));
    enter(v, loop->results, VAR_ARRAY);
}

static void verify_stmt(struct verifier *v, const struct stmt *stmt)
{
    v->stmt = stmt;
    if (stmt->kind == STMT_LOOP) {
        verify_loop(v, stmt);
        return;
    }
    verify_form(v, stmt);
    verify_results(v, stmt);
    if (stmt->base)
        ensure_in_scope(v, stmt->base);
    enter(v, stmt->axes, VAR_INDEX);
    verify_exprs(v, stmt->start);
    enter(v, stmt->folded, VAR_INDEX);
    verify_stmts(v, stmt->body);
    v->stmt = stmt;
    verify_exprs(v, stmt->place);
    verify_exprs(v, stmt->values);
    EACH (stmt, inner, stmt->body)
        leave(v, inner->results);
    leave(v, stmt->folded);
    leave(v, stmt->axes);
    enter(v, stmt->results, VAR_ARRAY);
}

static void verify_stmts(struct verifier *v, struct stmts stmts)
{
    EACH (stmt, stmt, stmts)
        verify_stmt(v, stmt);
}

void verify_program(struct context *cx, const struct program *program, const char *culprit)
{
    cx = open_scratch(cx);
    struct verifier v = {cx, culprit, NULL, {cx}, {cx}, {cx}};
    struct table outputs = {cx};
    enter(&v, program->params, VAR_ARRAY);
    verify_stmts(&v, program->body);
    v.stmt = NULL;
    EACH (var, output, program->outputs) {
        ensure_in_scope(&v, output);
        ensure(&v,
               output->kind == VAR_ARRAY && !vars_has(program->params, output) &&
                   table_visit(&outputs, output),
               "an output is not a result of its own");
    }
    close_scratch(cx);
}
