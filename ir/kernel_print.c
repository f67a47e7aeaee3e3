/* Kernel IR as text, for `--dump-after`. It is for reading, and does not parse. */
#include "ir/kernel.h"
#include "ir/print_expr.h"

#include <inttypes.h>

struct printer {
    struct text *text;
    struct names names;
    int depth;
};

static void print_steps(struct printer *p, struct steps steps);

static const char *var_name(struct printer *p, const struct var *var)
{
    const char *name = name_of(&p->names, var);
    return name ? name : give_name(&p->names, var, var->name);
}

/* Deep nodes get a line of their own, so that shared ones are not written out again and again. */
static const char *argument_text(struct printer *p, struct expr *e)
{
    enum { DEPTH_PER_LINE = 10 };
    struct exprs nodes = expr_nodes(p->text->cx, (struct exprs){&e, 1});
    struct text text = {p->text->cx};
    EACH (expr, node, nodes) {
        if (node->var)
            var_name(p, node->var);
        if (node == e || node->depth % DEPTH_PER_LINE || name_of(&p->names, node))
            continue;
        struct text part = {text.cx};
        print_expr(&part, &p->names, node);
        text_line(p->text, p->depth, "where %s = %s", give_name(&p->names, node, "e"), part.bytes);
    }
    print_expr(&text, &p->names, e);
    return text.bytes;
}

static void print_store(struct printer *p, const struct step *step)
{
    struct expr *guard = step->args.at[STORE_GUARD];
    const char *offset = argument_text(p, step->args.at[STORE_OFFSET]);
    const char *value = argument_text(p, step->args.at[STORE_VALUE]);
    const char *condition = is_value(guard, 1) ? "" : argument_text(p, guard);
    text_line(p->text, p->depth, "%s[%s%s%s] = %s", var_name(p, step->var), offset, *condition ? " if " : "",
              condition, value);
}

static void print_atomic(struct printer *p, const struct step *step)
{
    struct text line = {p->text->cx};
    if (step->old)
        text_printf(&line, "%s = ", var_name(p, step->old));
    text_printf(&line, "atomic %s %s", atomic_name(step->atomic), var_name(p, step->var));
    EACH (expr, arg, step->args)
        text_printf(&line, ", %s", argument_text(p, arg));
    text_line(p->text, p->depth, "%s", line.bytes);
}

static void print_step(struct printer *p, const struct step *step)
{
    const char *value = step->args.count == 1 ? argument_text(p, step->args.at[0]) : NULL;
    switch (step->kind) {
    case STEP_LOOP:
        if (step->walk)
            EACH (stream, stream, *step->walk)
                text_line(p->text, p->depth, "walk %s from %s", var_name(p, stream->load->var),
                          argument_text(p, stream->first));
        text_line(p->text, p->depth, "for %s < %" PRId64 " @%s", var_name(p, step->var), extent_of(step->var),
                  role_name(step->var->role));
        break;
    case STEP_IF: text_line(p->text, p->depth, "if %s", value); break;
    case STEP_DECLARE: text_line(p->text, p->depth, "let %s = %s", var_name(p, step->var), value); break;
    case STEP_ASSIGN: text_line(p->text, p->depth, "%s = %s", var_name(p, step->var), value); break;
    case STEP_STORE: print_store(p, step); break;
    case STEP_WHILE: text_line(p->text, p->depth, "while %s", value); break;
    case STEP_UPDATE: text_line(p->text, p->depth, "indivisibly"); break;
    case STEP_ATOMIC: print_atomic(p, step); break;
    case STEP_PREFETCH: text_line(p->text, p->depth, "prefetch %s[%s]", var_name(p, step->var), value); break;
    case STEP_FENCE: text_line(p->text, p->depth, "fence"); break;
    case STEP_BARRIER: text_line(p->text, p->depth, "barrier for %s", var_name(p, step->var)); break;
    }
    print_steps(p, step->body);
    if (step->otherwise.count)
        text_line(p->text, p->depth, "else");
    print_steps(p, step->otherwise);
}

static void print_steps(struct printer *p, struct steps steps)
{
    p->depth++;
    EACH (step, step, steps)
        print_step(p, step);
    p->depth--;
}

void print_kernels(struct text *text, struct kernels kernels)
{
    static const char *const memories[] = {"global", "local", "private"};
    EACH (kernel, kernel, kernels) {
        struct printer p = {text, new_names(text->cx)};
        text_line(text, 0, "kernel for %s, groups of %d", var_name(&p, kernel->origin->results.at[0]),
                  kernel->group_size);
        EACH (var, array, kernel->arrays)
            text_line(text, 1, "%s %s: %s", memories[array->memory], var_name(&p, array),
                      array_text(text->cx, array));
        print_steps(&p, kernel->body);
    }
}
