/* Turns a function into its gradient, in reverse mode. The result is ordinary segmented IR, so the passes
 * find the convolutions in it as they do in any other. */
#include "passes/passes.h"

#include "ir/text.h"
#include "passes/gradient/gradient.h"

#include <string.h>

static struct var *find_parameter(const struct program *program, const char *name)
{
    EACH (var, param, program->params)
        if (!strcmp(param->name, name))
            return param;
    return NULL;
}

static struct var *chosen_parameter(struct context *cx, const struct program *program, const char *name)
{
    struct var *found = find_parameter(program, name);
    if (found && is_float(found->type))
        return found;
    if (found)
        fail(cx, FAULT_INPUT, "'%s' is %s, and only floats have a gradient", name, array_text(cx, found));
    struct text names = {cx};
    EACH (var, param, program->params)
        if (is_float(param->type))
            text_printf(&names, "%s%s", names.size ? ", " : "", param->name);
    fail(cx, FAULT_INPUT, "there is no parameter '%s' to differentiate by; those of floats: %s", name,
         names.size ? names.bytes : "none");
}

/* `names` is one name, or several with commas between. */
static void choose_parameters(struct context *cx, const struct program *program, const char *names,
                              struct vars *chosen)
{
    for (char *rest = format(cx, "%s", names); rest;) {
        const char *name = strsep(&rest, find_parameter(program, rest) ? "" : ",");
        struct var *param = chosen_parameter(cx, program, name);
        if (vars_has(*chosen, param))
            fail(cx, FAULT_INPUT, "the gradient of '%s' is asked for twice", name);
        PUSH(cx, *chosen, param);
    }
}

static void take_gradients_of_outputs(struct tape *tape, struct program *program)
{
    struct context *cx = tape->cx;
    int before = program->params.count;
    EACH (var, output, program->outputs) {
        if (!is_float(output->type) || output->empty_shape)
            continue;
        const char *name = format(cx, "d_%s", output->name);
        while (find_parameter(program, name))
            name = format(cx, "%s_", name);
        struct var *given = new_array(cx, name, output->type, output->shape);
        PUSH(cx, program->params, given);
        add_part(tape, output, given);
    }
    if (program->params.count == before)
        fail(cx, FAULT_INPUT, "no output of '%s' is a float, so it has no gradient", program->name);
}

static struct var *add_up(struct tape *tape, const struct var *array, enum scalar type)
{
    struct context *cx = tape->cx;
    const struct vars *parts = table_get(&tape->parts, array);
    const char *name = format(cx, "d_%s", array->name);
    /* No pass could fuse a copy into a histogram. */
    if (parts && parts->count == 1 && parts->at[0]->type == type && !strcmp(parts->at[0]->name, name))
        return parts->at[0];
    struct vars axes = axes_over(cx, array->shape);
    struct expr *sum = make_int(cx, gradient_type(type), 0);
    for (int i = 0; parts && i < parts->count; i++) {
        struct expr *part =
            make_convert(cx, sum->type, make_read(cx, parts->at[i], make_vars(cx, axes), NULL));
        sum = i ? make_binary(cx, OP_ADD, sum, part) : part;
    }
    return add_flat_map(tape, name, axes, make_convert(cx, type, sum));
}

/* What a scatter writes over gets no gradient. */
static void reverse_base(struct tape *tape, const struct stmt *scatter, struct var *gradient)
{
    struct stmt erase = *scatter;
    erase.base = gradient;
    erase.values = one_expr(tape->cx, make_int(tape->cx, gradient->type, 0));
    add_part(tape, scatter->base, add_flat(tape, gradient->name, erase, gradient->shape).at[0]);
}

static void reverse_stmt(struct tape *tape, const struct stmt *stmt)
{
    for (int part = 0; part < stmt->results.count; part++) {
        const struct var *result = stmt->results.at[part];
        if (!table_get(&tape->parts, result))
            continue;
        struct var *gradient = add_up(tape, result, gradient_type(result->type));
        struct flow seed = seed_value(tape, stmt, part, gradient);
        pass_down(tape, stmt_space(tape->cx, stmt), stmt->values.at[part], seed);
        if (stmt->base && table_get(&tape->active, stmt->base))
            reverse_base(tape, stmt, gradient);
    }
}

static bool rounds(const struct expr *e)
{
    return is_op(e, OP_ROUND) || is_op(e, OP_FLOOR) || (is_op(e, OP_CONVERT) && !is_float(e->type));
}

/* For a parameter that no gradient reaches. Zeros would be right, but of no use to someone who brought a
 * quantised model. */
static void refuse_rounding(struct tape *tape, struct stmts flat, const struct var *param)
{
    struct context *cx = tape->cx;
    struct tape reach = {cx, .active = {cx}};
    table_put(&reach.active, param, param);
    EACH (stmt, stmt, flat) {
        if (!uses_active(&reach, free_vars(cx, stmt)))
            continue;
        struct exprs nodes = expr_nodes(cx, stmt->values);
        EACH (expr, e, nodes)
            if (rounds(e) && uses_active(&reach, e->uses))
                fail(cx, FAULT_UNSUPPORTED, "cannot differentiate by '%s': it is rounded by '%s' in '%s'",
                     param->name, e->op == OP_CONVERT ? scalar_name(e->type) : opcode_info(e->op)->spelling,
                     stmt->results.at[0]->name);
        EACH (var, result, stmt->results)
            table_put(&reach.active, result, result);
    }
}

void differentiate(struct context *cx, struct program *program, const char *const *names, int count)
{
    struct tape tape = {cx, .active = {cx}, .parts = {cx}};
    struct vars chosen = {0};
    for (int i = 0; i < count; i++)
        choose_parameters(cx, program, names[i], &chosen);
    EACH (var, param, chosen)
        table_put(&tape.active, param, param);

    struct stmts flat = {0};
    struct stmts needed = live_stmts(cx, program->body, program->outputs);
    EACH (stmt, stmt, needed)
        record_stmt(&tape, stmt, &flat);
    take_gradients_of_outputs(&tape, program);
    for (int i = flat.count - 1; i >= 0; i--)
        reverse_stmt(&tape, flat.at[i]);

    struct vars gradients = {0};
    EACH (var, param, chosen) {
        if (!table_get(&tape.parts, param))
            refuse_rounding(&tape, flat, param);
        PUSH(cx, gradients, add_up(&tape, param, param->type));
    }
    program->outputs = gradients;
    program->body = live_stmts(cx, tape.body, gradients);
}
