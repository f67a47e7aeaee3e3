/* Joins a `.seg` function to the end of a source. */
#include "lib/import/endings.h"

#include "ir/rewrite.h"

#include <string.h>

static _Noreturn void refuse_parameters(struct context *cx, const struct program *program,
                                        const struct program *function, const char *file_name)
{
    struct text text = {cx};
    text_printf(&text,
                "function '%s' of %s must start with a parameter for each output, in order:", function->name,
                file_name);
    for (int i = 0; i < program->outputs.count; i++) {
        const struct var *output = program->outputs.at[i];
        text_printf(&text, "\n  %s is %s", output->name, array_text(cx, output));
        if (i < function->params.count)
            text_printf(&text, ", and %s is %s%s", function->params.at[i]->name,
                        function->params.at[i]->constant ? "const " : "",
                        array_text(cx, function->params.at[i]));
    }
    fail(cx, FAULT_INPUT, "%s", text.bytes);
}

static bool takes_outputs(const struct program *function, struct vars outputs)
{
    bool takes = function->params.count >= outputs.count;
    for (int i = 0; takes && i < outputs.count; i++) {
        const struct var *param = function->params.at[i];
        takes = !param->constant && param->type == outputs.at[i]->type &&
                shapes_equal(param->shape, outputs.at[i]->shape);
    }
    return takes;
}

static void add_input(struct context *cx, struct program *program, struct var *input, const char *file_name)
{
    EACH (var, param, program->params)
        if (!param->built_in && !strcmp(param->name, input->name))
            fail(cx, FAULT_INPUT, "%s has a parameter '%s', and so has the source", file_name, input->name);
    PUSH(cx, program->params, input);
}

void add_sequel(struct context *cx, struct program *program, const struct source *sequel)
{
    const struct program *function = read_program(cx, sequel);
    if (!takes_outputs(function, program->outputs))
        refuse_parameters(cx, program, function, sequel->name);
    struct rewriter rewriter = new_rewriter(cx);
    for (int i = 0; i < function->params.count; i++)
        if (i < program->outputs.count)
            bind_array(&rewriter, function->params.at[i], program->outputs.at[i]);
        else
            add_input(cx, program, function->params.at[i], sequel->name);
    stmts_append(cx, &program->body, clone_stmts(&rewriter, function->body));
    program->outputs = (struct vars){0};
    EACH (var, output, function->outputs)
        PUSH(cx, program->outputs, rewrite_array(&rewriter, output));
}
