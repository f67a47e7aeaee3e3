#include "ir/print_expr.h"

#include "ir/source.h"

#include <inttypes.h>
#include <math.h>

enum { PRECEDENCE_ANY = 0, PRECEDENCE_UNARY = 11 };

static void print_within(struct text *text, const struct names *names, struct expr *e, int precedence);

static const char *number_text(struct context *cx, enum scalar type, union number value)
{
    if (!is_float(type))
        return format(cx, "%" PRId64, value.i);
    if (isnan(value.f))
        return "(0.0 / 0.0)";
    return isinf(value.f) ? (value.f < 0 ? "-inf" : "inf") : float_text(cx, type, value.f);
}

static void print_const(struct text *text, const struct expr *e)
{
    if (e->type == TYPE_BOOL)
        text_printf(text, "%s", e->value.i ? "true" : "false");
    else if (e->type == TYPE_I32 || e->type == TYPE_F32)
        text_printf(text, "%s", number_text(text->cx, e->type, e->value));
    else
        text_printf(text, "%s(%s)", scalar_name(e->type), number_text(text->cx, e->type, e->value));
}

static void print_access(struct text *text, const struct names *names, struct expr *e)
{
    const char *name = name_of(names, e->var);
    int indices = e->kind == EXPR_READ ? e->var->shape.count : e->kind == EXPR_LOAD;
    bool guarded = e->args.count > indices;
    text_printf(text, "%s%s", guarded ? "(" : "", name ? name : identifier_from(text->cx, e->var->name));
    if (!indices)
        return;
    text_printf(text, "[");
    print_exprs(text, names, (struct exprs){e->args.at, indices});
    if (e->lanes > 1)
        text_printf(text, " : %d", e->lanes);
    if (guarded && e->kind == EXPR_LOAD) {
        text_printf(text, " if ");
        print_expr(text, names, e->args.at[LOAD_GUARD]);
    }
    text_printf(text, "]");
    if (guarded) {
        text_printf(text, " ?? ");
        print_within(text, names, e->args.at[e->args.count - 1], PRECEDENCE_UNARY);
        text_printf(text, ")");
    }
}

static void print_call(struct text *text, const struct names *names, struct expr *e)
{
    text_printf(text, "%s(", e->op == OP_CONVERT ? scalar_name(e->type) : opcode_info(e->op)->spelling);
    print_exprs(text, names, e->args);
    for (int lane = 0; e->op == OP_SWIZZLE && lane < e->lanes; lane++)
        text_printf(text, ", %d", swizzle_source(e, lane));
    text_printf(text, ")");
}

static void print_applied(struct text *text, const struct names *names, struct expr *e, int precedence)
{
    const struct opcode_info *info = opcode_info(e->op);
    bool infix = info->notation == NOTATION_INFIX;
    bool enclosed =
        infix ? info->precedence < precedence : e->op == OP_SELECT && precedence != PRECEDENCE_ANY;
    text_printf(text, "%s", enclosed ? "(" : "");
    if (e->op == OP_SELECT) {
        static const char *const words[] = {"if ", " then ", " else "};
        for (int i = 0; i < 3; i++) {
            text_printf(text, "%s", words[i]);
            print_expr(text, names, e->args.at[i]);
        }
    } else if (infix) {
        print_within(text, names, e->args.at[0], info->precedence);
        text_printf(text, " %s ", info->spelling);
        print_within(text, names, e->args.at[1], info->precedence + 1);
    } else if (info->notation == NOTATION_PREFIX) {
        text_printf(text, "%s", info->spelling);
        print_within(text, names, e->args.at[0], PRECEDENCE_UNARY);
    } else {
        print_call(text, names, e);
    }
    text_printf(text, "%s", enclosed ? ")" : "");
}

static void print_within(struct text *text, const struct names *names, struct expr *e, int precedence)
{
    if (name_of(names, e))
        text_printf(text, "%s", name_of(names, e));
    else if (e->kind == EXPR_CONST)
        print_const(text, e);
    else if (e->kind == EXPR_APPLY)
        print_applied(text, names, e, precedence);
    else
        print_access(text, names, e);
}

void print_expr(struct text *text, const struct names *names, struct expr *e)
{
    print_within(text, names, e, PRECEDENCE_ANY);
}

void print_exprs(struct text *text, const struct names *names, struct exprs exprs)
{
    for (int i = 0; i < exprs.count; i++) {
        text_printf(text, "%s", i ? ", " : "");
        print_expr(text, names, exprs.at[i]);
    }
}

const char *expr_text(struct context *cx, struct expr *e)
{
    enum { READABLE_DEPTH = 12 };
    if (e->depth > READABLE_DEPTH)
        return "(a long expression)";
    struct names names = new_names(cx);
    struct text text = {cx};
    print_expr(&text, &names, e);
    return text.bytes;
}
