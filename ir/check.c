/* Checks a file's sizes, operators and functions, in order. */
#include "ir/check.h"

#include "ir/source.h"

#include <inttypes.h>
#include <string.h>

#define MAX_SOURCE_BYTES ((size_t)64 << 20)

static void check_size_item(struct checker *c, const struct item *item, struct defines defines)
{
    int64_t size = check_size(c, item->value);
    for (int i = 0; i < defines.count; i++)
        if (!strcmp(defines.at[i].name, item->name.text))
            size = defines.at[i].value;
    if (size < INT32_MIN || size > INT32_MAX)
        fail(c->cx, FAULT_UNSUPPORTED, "size %s = %" PRId64 " is over the limit of i32", item->name.text,
             size);
    struct binding *binding = declare(c, BINDING_VALUE, item->name.text);
    binding->value = scalar_part(item->name.loc, make_index(c->cx, size));
    binding->is_size = true;
}

static struct vars declare_operand(struct checker *c, struct params params)
{
    struct vars vars = {0};
    for (int i = 0; i < params.count; i++) {
        const struct param *param = &params.at[i];
        if (param->dims.count)
            refuse(c, param->name.loc, "expected a scalar: an operator takes no arrays");
        struct var *var = new_var(c->cx, VAR_OPERAND, param->name.text, param->type);
        declare_value(c, var->name, scalar_part(param->name.loc, make_var(c->cx, var)));
        PUSH(c->cx, vars, var);
    }
    return vars;
}

/* The expression's values, which must be like one operand of the operator. */
static struct exprs check_like_operand(struct checker *c, const struct item *item, const struct node *node,
                                       const char *what)
{
    struct parts parts = check_expr(c, node);
    if (parts.count != item->params.count)
        refuse(c, node->token.loc, "expected %d part%s in %s, found %d", item->params.count,
               item->params.count == 1 ? "" : "s", what, parts.count);
    struct exprs values = {0};
    for (int i = 0; i < parts.count; i++)
        PUSH(c->cx, values, require(c, parts.at[i], item->params.at[i].type, (struct shape){0}, what).scalar);
    return values;
}

static void check_op(struct checker *c, const struct item *item)
{
    bool alike = item->params.count && item->params.count == item->right.count;
    for (int i = 0; alike && i < item->params.count; i++)
        alike = item->params.at[i].type == item->right.at[i].type;
    if (!alike)
        refuse(c, item->name.loc, "expected the two operands of '%s' to have the same parts",
               item->name.text);

    struct combiner *combiner = NEW(c->cx, struct combiner);
    combiner->name = item->name.text;
    combiner->commutative = item->commutative;
    struct checker inside = *c;
    inside.body = &combiner->body;
    combiner->neutral = check_like_operand(&inside, item, item->value, "the neutral value");
    EACH (expr, neutral, combiner->neutral)
        if (neutral->kind != EXPR_CONST)
            fail_at(c->cx, FAULT_UNSUPPORTED, item->value->token.loc,
                    "a neutral value that comes from a segmented operation is not supported");
    combiner->left = declare_operand(&inside, item->params);
    combiner->right = declare_operand(&inside, item->right);
    check_lets(&inside, &item->body);
    combiner->values = check_like_operand(&inside, item, item->body.value, "the operator's result");
    clear_roles(c->cx, combiner->body);
    c->steps = inside.steps;
    declare(c, BINDING_OPERATOR, item->name.text)->combiner = combiner;
}

static void require_rank(struct checker *c, struct token name, const struct var *array)
{
    if (array->shape.count > MAX_RANK)
        fail_at(c->cx, FAULT_UNSUPPORTED, name.loc, "'%s' is over the limit of %d dimensions", name.text,
                MAX_RANK);
}

/* Each output needs a buffer of its own, so anything but a statement's result is copied. */
static struct var *check_output(struct checker *c, struct program *program, struct token name)
{
    struct part part = check_single(c, &(struct node){NODE_NAME, name});
    struct var *array = part.array;
    if (part.scalar && part.scalar->kind == EXPR_READ && !part.scalar->args.count)
        array = part.scalar->var;
    if (!array || array->kind == VAR_LITERAL || vars_has(program->params, array) ||
        vars_has(program->outputs, array)) {
        struct vars axes = axes_over(c->cx, part_shape(part));
        struct stmt *copy =
            new_map(c->cx, unnamed, axes, (struct stmts){0}, one_expr(c->cx, element_of(c, part, axes)));
        emit(c, copy, name.loc);
        array = copy->results.at[0];
    }
    array->name = name.text;
    require_rank(c, name, array);
    return array;
}

static struct program *check_fn(struct checker *c, const struct item *item)
{
    struct program *program = NEW(c->cx, struct program);
    program->name = item->name.text;
    struct checker inside = *c;
    inside.body = &program->body;
    for (int i = 0; i < item->params.count; i++) {
        const struct param *param = &item->params.at[i];
        c->cx->working_at = param->name.loc;
        struct var *array = new_array(c->cx, param->name.text, param->type, check_shape(c, param->dims));
        c->cx->working_at = NOWHERE;
        array->constant = param->constant;
        require_rank(c, param->name, array);
        declare_value(&inside, array->name, part_of_array(c, param->name.loc, array));
        PUSH(c->cx, program->params, array);
    }
    check_lets(&inside, &item->body);
    for (int i = 0; i < item->results.count; i++)
        PUSH(c->cx, program->outputs, check_output(&inside, program, item->results.at[i]));
    c->steps = inside.steps;
    return program;
}

/* The names of the items of one kind, for a message. */
static const char *list_names(struct context *cx, struct items items, enum item_kind kind)
{
    struct text text = {cx};
    EACH (item, item, items)
        if (item->kind == kind)
            text_printf(&text, "%s%s", text.size ? ", " : "", item->name.text);
    return text.size ? text.bytes : "none";
}

static void require_known_sizes(struct context *cx, struct items items, struct defines defines)
{
    for (int i = 0; i < defines.count; i++) {
        bool known = false;
        EACH (item, item, items)
            known = known || (item->kind == ITEM_SIZE && !strcmp(item->name.text, defines.at[i].name));
        if (!known)
            fail(cx, FAULT_INPUT, "%s has no size named '%s'; its sizes: %s", cx->source_name,
                 defines.at[i].name, list_names(cx, items, ITEM_SIZE));
    }
}

static void adopt_text(struct context *cx, const struct source *source)
{
    if (source->size > MAX_SOURCE_BYTES)
        fail(cx, FAULT_UNSUPPORTED, "%s is over the limit of %zu MiB for a .seg file", source->name,
             MAX_SOURCE_BYTES >> 20);
    struct text text = {cx};
    text_append(&text, source->bytes, source->size);
    size_t mark = strncmp(text_string(&text), "\xEF\xBB\xBF", 3) != 0 ? 0 : 3;
    cx->source_name = source->name;
    cx->source = text_string(&text) + mark;
    cx->source_size = source->size - mark;
}

struct program *read_program(struct context *cx, const struct source *source)
{
    adopt_text(cx, source);
    struct items items = parse_items(cx);
    require_known_sizes(cx, items, source->defines);
    struct checker c = {cx};
    struct program *entry = NULL;
    EACH (item, item, items)
        switch (item->kind) {
        case ITEM_SIZE: check_size_item(&c, item, source->defines); break;
        case ITEM_OP: check_op(&c, item); break;
        case ITEM_DEF: declare(&c, BINDING_FUNCTION, item->name.text)->def = item; break;
        case ITEM_FN: {
            struct program *program = check_fn(&c, item);
            if (!source->entry || !strcmp(source->entry, program->name))
                entry = program;
        }
        }
    if (!entry && source->entry)
        fail(cx, FAULT_INPUT, "%s has no fn named '%s'; its functions: %s", source->name, source->entry,
             list_names(cx, items, ITEM_FN));
    if (!entry)
        fail(cx, FAULT_INPUT, "%s holds no fn to compile", source->name);
    return entry;
}
