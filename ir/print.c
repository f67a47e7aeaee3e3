/* Segmented IR as `.seg` text. */
#include "ir/loop.h"
#include "ir/print_expr.h"
#include "ir/source.h"

#include <inttypes.h>

/* A shared expression this deep gets a `let`, or the text could grow exponentially. So does every
 * LONG_CHAIN-th level of any expression, to stay within the parser's limit on nesting. */
enum { SHARED_DEPTH = 5, LONG_CHAIN = 48 };

struct printer {
    struct context *cx;
    struct text *text;
    struct names names;
    struct names operators;
    struct table references;
    int temporaries;
    int depth;
};

static void print_stmts(struct printer *p, struct stmts stmts);

static void count_references(struct printer *p, struct exprs exprs)
{
    EACH (expr, e, exprs)
        if (table_visit(&p->references, e))
            count_references(p, e->args);
}

static void start_line(struct printer *p)
{
    text_printf(p->text, "%*s", 2 * p->depth, "");
}

static void print_elements(struct printer *p, const struct var *array, int dimension, int64_t *next)
{
    if (dimension == array->shape.count) {
        print_expr(p->text, &p->names,
                   make_const(p->cx, array->type, load_number(array->type, array->data, (*next)++)));
        return;
    }
    for (int64_t i = 0; i < array->shape.at[dimension]; i++) {
        text_printf(p->text, "%s", i ? ", " : "[");
        print_elements(p, array, dimension + 1, next);
    }
    text_printf(p->text, "]");
}

static void declare_literal(struct printer *p, const struct var *array)
{
    if (!array || array->kind != VAR_LITERAL || name_of(&p->names, array))
        return;
    int64_t next = 0;
    start_line(p);
    text_printf(p->text, "let %s = ", give_name(&p->names, array, array->name));
    print_elements(p, array, 0, &next);
    text_printf(p->text, ";\n");
}

/* Writes the `let`s that `exprs` need. */
static void declare_shared(struct printer *p, struct exprs exprs)
{
    EACH (expr, e, exprs) {
        if (name_of(&p->names, e))
            continue;
        declare_literal(p, e->var);
        declare_shared(p, e->args);
        if (e->depth % LONG_CHAIN && (e->depth < SHARED_DEPTH || table_number(&p->references, e) < 2))
            continue;
        struct text value = {p->cx};
        print_expr(&value, &p->names, e);
        const char *wish = format(p->cx, "e%d", ++p->temporaries);
        while (table_get(&p->names.taken, wish))
            wish = format(p->cx, "e%d", ++p->temporaries);
        text_line(p->text, p->depth, "let %s = %s;", give_name(&p->names, e, wish), value.bytes);
    }
}

static void print_tuple(struct printer *p, struct exprs values)
{
    text_printf(p->text, "%s", values.count > 1 ? "(" : "");
    print_exprs(p->text, &p->names, values);
    text_printf(p->text, "%s", values.count > 1 ? ")" : "");
}

/* Its names stay in scope. */
static void print_braces(struct printer *p, struct stmts body, struct exprs place, struct exprs values)
{
    text_printf(p->text, " {\n");
    p->depth++;
    print_stmts(p, body);
    declare_shared(p, place);
    declare_shared(p, values);
    start_line(p);
    if (place.count) {
        text_printf(p->text, "[");
        print_exprs(p->text, &p->names, place);
        text_printf(p->text, "] => ");
    }
    print_tuple(p, values);
    text_printf(p->text, "\n");
    p->depth--;
    start_line(p);
    text_printf(p->text, "}");
}

static void print_block(struct printer *p, struct stmts body, struct exprs place, struct exprs values)
{
    int scope = open_scope(&p->names);
    print_braces(p, body, place, values);
    close_scope(&p->names, scope);
}

static void print_space(struct printer *p, struct vars axes)
{
    for (int i = 0; i < axes.count; i++) {
        const struct var *axis = axes.at[i];
        text_printf(p->text, "%s%s < %" PRId64, i ? ", " : "", give_name(&p->names, axis, axis->name),
                    extent_of(axis));
        if (axis->role != ROLE_SERIAL)
            text_printf(p->text, " @%s", role_name(axis->role));
    }
}

static void print_clauses(struct printer *p, const struct stmt *stmt)
{
    struct shape shape = stmt->results.at[0]->shape;
    if (stmt->base) {
        text_printf(p->text, " into %s", name_of(&p->names, stmt->base));
    } else if (stmt->place.count) {
        int first = shape.count - stmt->place.count;
        for (int d = first; d < shape.count; d++)
            text_printf(p->text, "%s%" PRId64, d == first ? " into [" : ", ", shape.at[d]);
        text_printf(p->text, "]");
    }
    if (stmt->combiner)
        text_printf(p->text, " with %s",
                    stmt->combiner->builtin ? stmt->combiner->name : name_of(&p->operators, stmt->combiner));
    if (stmt->start.count) {
        text_printf(p->text, " from");
        print_block(p, (struct stmts){0}, (struct exprs){0}, stmt->start);
    }
}

/* Prints what comes before the block of a loop's step, and returns the statements of that. */
static struct stmts print_carried(struct printer *p, const struct stmt *loop)
{
    struct loop_body body = split_loop_body(p->cx, loop);
    for (int i = 0; i < loop->carried.count; i++)
        text_printf(p->text, "%s%s", i ? ", " : " carry ",
                    give_name(&p->names, loop->carried.at[i], loop->carried.at[i]->name));
    text_printf(p->text, " from");
    print_braces(p, body.before, (struct exprs){0}, loop->start);
    if (loop->condition)
        text_printf(p->text, " while %s", name_of(&p->names, loop->condition));
    return body.step;
}

static void print_stmt(struct printer *p, const struct stmt *stmt)
{
    declare_literal(p, stmt->base);
    if (stmt->notes.schedule)
        text_line(p->text, p->depth, "# %s", schedule_text(p->cx, stmt->notes.schedule));
    start_line(p);
    for (int i = 0; i < stmt->results.count; i++)
        text_printf(p->text, "%s%s", i ? ", " : "let ",
                    give_name(&p->names, stmt->results.at[i], stmt->results.at[i]->name));
    int scope = open_scope(&p->names);
    text_printf(p->text, " = %s(", stmt_kind_name(stmt->kind));
    print_space(p, stmt->axes);
    bool is_loop = stmt->kind == STMT_LOOP;
    text_printf(p->text, "%s", stmt->combiner || (is_loop && stmt->axes.count) ? "; " : "");
    print_space(p, stmt->folded);
    text_printf(p->text, ")");
    if (!is_loop)
        print_clauses(p, stmt);
    print_block(p, is_loop ? print_carried(p, stmt) : stmt->body, stmt->place, stmt->values);
    text_printf(p->text, ";\n");
    close_scope(&p->names, scope);
}

static void print_stmts(struct printer *p, struct stmts stmts)
{
    EACH (stmt, stmt, stmts)
        print_stmt(p, stmt);
}

static void print_params(struct printer *p, struct vars params)
{
    for (int i = 0; i < params.count; i++) {
        const struct var *param = params.at[i];
        text_printf(p->text, "%s%s%s: %s", i ? ", " : "", param->constant ? "const " : "",
                    give_name(&p->names, param, param->name), array_text(p->cx, param));
    }
}

static void prepare(struct printer *p, struct stmts body);

static void print_combiner(struct printer *p, const struct combiner *combiner)
{
    enum opcode op;
    prepare(p, combiner->body);
    count_references(p, combiner->values);
    int scope = open_scope(&p->names);
    bool hides_builtin = builtin_combiner_opcode(combiner->name, &op);
    text_printf(p->text, "op %s(",
                give_name(&p->operators, combiner,
                          format(p->cx, "%s%s", hides_builtin ? "own_" : "", combiner->name)));
    print_params(p, combiner->left);
    text_printf(p->text, "; ");
    print_params(p, combiner->right);
    text_printf(p->text, ") neutral ");
    print_tuple(p, combiner->neutral);
    text_printf(p->text, "%s", combiner->commutative ? " commutative" : "");
    print_block(p, combiner->body, (struct exprs){0}, combiner->values);
    text_printf(p->text, "\n\n");
    close_scope(&p->names, scope);
}

/* Prints the operators that `body` uses, and counts its references to expressions. */
static void prepare(struct printer *p, struct stmts body)
{
    struct stmts all = all_stmts(p->cx, body);
    EACH (stmt, stmt, all) {
        if (stmt->combiner && !stmt->combiner->builtin && !name_of(&p->operators, stmt->combiner))
            print_combiner(p, stmt->combiner);
        count_references(p, stmt_exprs(p->cx, stmt));
    }
}

void print_program(struct text *text, const struct program *program)
{
    struct context *cx = text->cx;
    struct printer p = {cx, text, new_names(cx), new_names(cx), {cx}};
    struct names functions = new_names(cx);
    prepare(&p, program->body);
    text_printf(text, "fn %s(", give_name(&functions, program, program->name));
    print_params(&p, program->params);

    /* The heading names the outputs, which get their names in the body. */
    struct text body = {cx};
    p.text = &body;
    p.depth = 1;
    print_stmts(&p, program->body);
    for (int i = 0; i < program->outputs.count; i++)
        text_printf(text, "%s%s", i ? ", " : ") -> (", name_of(&p.names, program->outputs.at[i]));
    text_printf(text, ") {\n%s}\n", text_string(&body));
}
