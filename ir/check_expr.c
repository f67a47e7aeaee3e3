/* Checks expressions, and inlines `def`s. */
#include "ir/check.h"

#include "ir/source.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_DEPTH = 2500, MAX_STEPS = 2000000 };

struct part check_single(struct checker *c, const struct node *node)
{
    struct parts parts = check_expr(c, node);
    if (parts.count != 1)
        refuse(c, node->token.loc, "expected one value, found a tuple of %d", parts.count);
    return parts.at[0];
}

static struct part check_name(struct checker *c, const struct node *node)
{
    const struct binding *binding = look_up(c, BINDING_VALUE, node->token.text);
    if (!binding)
        refuse(c, node->token.loc, "unknown name '%s'", node->token.text);
    if (c->in_size && !binding->is_size)
        refuse(c, node->token.loc,
               "expected a size, but '%s' is not one: sizes use literals and `size` names", node->token.text);
    struct part part = binding->value;
    part.loc = node->token.loc;
    return part;
}

static void require_operand(struct checker *c, enum opcode op, struct token where, enum scalar type)
{
    static const char *const wanted[] = {[ON_BOOL] = "bool",
                                         [ON_INTEGER] = "integers",
                                         [ON_BITS] = "integers or bool",
                                         [ON_FLOAT] = "floats",
                                         [ON_NUMBER] = "numbers"};
    bool logical = !strcmp(where.text, "&&") || !strcmp(where.text, "||");
    if (logical ? type != TYPE_BOOL : !opcode_takes(op, type))
        refuse(c, where.loc, "expected %s for '%s', found %s",
               wanted[logical ? ON_BOOL : opcode_info(op)->types], where.text, scalar_name(type));
}

static void require_arguments(struct checker *c, const struct node *call, int count)
{
    if (call->args.count != count)
        refuse(c, call->token.loc, "expected %d argument%s for '%s', found %d", count, count == 1 ? "" : "s",
               call->token.text, call->args.count);
}

/* Checks `count` arguments of an operator or built-in function into `operands`. */
static void check_operands(struct checker *c, const struct node *node, enum opcode op, int count,
                           struct expr **operands)
{
    struct part parts[3] = {0};
    require_arguments(c, node, count);
    for (int i = 0; i < count; i++)
        parts[i] = check_single(c, node->args.at[i]);
    if (!is_shift(op))
        unify(c, parts, count, node->token);
    for (int i = 0; i < count; i++) {
        operands[i] = require_scalar(c, parts[i]);
        require_operand(c, op, node->token, operands[i]->type);
    }
    int width = 8 * scalar_bytes(operands[0]->type);
    if (is_shift(op) && parts[1].literal && operands[1]->value.i >= width)
        refuse(c, parts[1].loc, "expected a shift count below %d, the width of %s", width,
               scalar_name(operands[0]->type));
}

/* For constant operands. */
static bool overflows(struct context *cx, enum opcode op, struct exprs args)
{
    if (op == OP_SHL)
        return make_binary(cx, OP_SHR, make_binary(cx, op, args.at[0], args.at[1]), args.at[1]) != args.at[0];
    struct expr exact = {EXPR_APPLY, op, args.at[0]->type, .args = args};
    derive_interval(&exact);
    return exact.wraps;
}

static struct part check_operation(struct checker *c, const struct node *node, enum opcode op)
{
    struct expr *args[2] = {NULL, NULL};
    int count = opcode_info(op)->operands == 1 ? 1 : 2;
    check_operands(c, node, op, count, args);
    if (c->in_size && overflows(c->cx, op, (struct exprs){args, count}))
        fail_at(c->cx, FAULT_UNSUPPORTED, node->token.loc, "this size is over the limit of %s",
                scalar_name(args[0]->type));
    return scalar_part(node->token.loc, count == 1 ? make_unary(c->cx, op, args[0])
                                                   : make_binary(c->cx, op, args[0], args[1]));
}

static struct parts check_if(struct checker *c, const struct node *node)
{
    struct part condition =
        require(c, check_single(c, node->args.at[0]), TYPE_BOOL, (struct shape){0}, "a condition");
    struct parts yes = check_expr(c, node->args.at[1]);
    struct parts no = check_expr(c, node->args.at[2]);
    if (yes.count != no.count)
        refuse(c, node->token.loc, "expected as many values after 'else' as after 'then', found %d and %d",
               no.count, yes.count);
    struct parts chosen = {0};
    for (int i = 0; i < yes.count; i++) {
        struct part pair[] = {yes.at[i], no.at[i]};
        unify(c, pair, 2, node->token);
        PUSH(c->cx, chosen, choose_part(c, condition.scalar, pair[0], pair[1]));
    }
    return chosen;
}

static struct expr *narrow_index(struct context *cx, struct expr *index, int64_t extent)
{
    if (!interval_within(index->range, scalar_range(TYPE_I32))) {
        index = make_binary_int(cx, OP_MIN, index, extent);
        if (is_signed(index->type))
            index = make_binary_int(cx, OP_MAX, index, -1);
    }
    return make_convert(cx, TYPE_I32, index);
}

static struct exprs check_wide_indices(struct checker *c, struct nodes nodes, int rank, struct loc loc)
{
    if (nodes.count != rank)
        refuse(c, loc, "expected %d %s, one for each dimension, found %d", rank,
               rank == 1 ? "index" : "indices", nodes.count);
    struct exprs indices = {0};
    for (int d = 0; d < nodes.count; d++) {
        struct part part = check_single(c, nodes.at[d]);
        struct expr *index = require_scalar(c, part);
        if (!is_integer(index->type))
            refuse(c, part.loc, "expected an integer for an index, found %s", scalar_name(index->type));
        PUSH(c->cx, indices, index);
    }
    return indices;
}

static struct exprs narrow_indices(struct context *cx, struct exprs indices, struct shape shape)
{
    struct exprs narrow = {0};
    for (int d = 0; d < indices.count; d++)
        PUSH(cx, narrow, narrow_index(cx, indices.at[d], shape.at[d]));
    return narrow;
}

struct exprs check_indices(struct checker *c, struct nodes nodes, struct shape shape, struct loc loc)
{
    return narrow_indices(c->cx, check_wide_indices(c, nodes, shape.count, loc), shape);
}

static struct loc start_of(const struct node *node)
{
    while (node->kind == NODE_INFIX)
        node = node->args.at[0];
    return node->token.loc;
}

static struct part check_read(struct checker *c, const struct node *node)
{
    struct var *array = look_up_array(c, node->token);
    struct exprs indices = check_wide_indices(c, node->args, array->shape.count, node->token.loc);
    struct expr *fallback = NULL;
    if (node->fallback)
        fallback = require(c, check_single(c, node->fallback), array->type, (struct shape){0},
                           "the value after '?\?'")
                       .scalar;
    for (int d = 0; d < indices.count && !fallback; d++)
        if (!index_in_range(indices.at[d], array->shape.at[d]))
            refuse(c, start_of(node->args.at[d]),
                   "unsafe read of '%s': this index lies in %" PRId64 "..%" PRId64
                   ", but the extent is %" PRId64 "; bound the index, or give a value for outside with '?\?'",
                   node->token.text, indices.at[d]->range.lo, indices.at[d]->range.hi, array->shape.at[d]);
    return scalar_part(node->token.loc,
                       make_read(c->cx, array, narrow_indices(c->cx, indices, array->shape), fallback));
}

static struct parts inline_def(struct checker *c, const struct node *call, const struct binding *binding)
{
    const struct item *def = binding->def;
    require_arguments(c, call, def->params.count);
    struct checker inside = *c;
    inside.scope = binding->earlier;
    struct parts args = {0};
    for (int i = 0; i < def->params.count; i++) {
        const struct param *param = &def->params.at[i];
        PUSH(c->cx, args,
             require(c, check_single(c, call->args.at[i]), param->type, check_shape(&inside, param->dims),
                     format(c->cx, "parameter '%s' of '%s'", param->name.text, def->name.text)));
    }
    for (int i = 0; i < args.count; i++)
        declare_value(&inside, def->params.at[i].name.text, args.at[i]);
    inside.inlining = def->name.text;
    inside.in_size = false;
    inside.steps = c->steps;
    check_lets(&inside, &def->body);
    struct parts results = check_expr(&inside, def->body.value);
    c->steps = inside.steps;
    for (int i = 0; i < results.count; i++) {
        results.at[i] = settle(c, results.at[i], part_type(results.at[i]));
        results.at[i].loc = call->token.loc;
    }
    return results;
}

static struct part check_dot(struct checker *c, const struct node *node)
{
    require_arguments(c, node, 2);
    struct expr *a = require_scalar(c, check_single(c, node->args.at[0]));
    struct expr *b = require_scalar(c, check_single(c, node->args.at[1]));
    if (!are_dot_factors(a->type, b->type))
        refuse(c, node->token.loc, "expected an i8 or u8 and an i8, or two i16, for 'dot', found %s and %s",
               scalar_name(a->type), scalar_name(b->type));
    return scalar_part(node->token.loc, make_dot(c->cx, a, b));
}

static struct part check_builtin(struct checker *c, const struct node *node)
{
    const char *name = node->token.text;
    enum scalar type;
    enum opcode op;
    if (scalar_from_name(name, &type)) {
        require_arguments(c, node, 1);
        struct expr *operand = require_scalar(c, settle(c, check_single(c, node->args.at[0]), type));
        return scalar_part(node->token.loc, make_convert(c->cx, type, operand));
    }
    if (!strcmp(name, "clamp")) {
        struct expr *args[3];
        check_operands(c, node, OP_MIN, 3, args);
        return scalar_part(node->token.loc, make_clamp(c->cx, args[0], args[1], args[2]));
    }
    if (!strcmp(name, opcode_info(OP_DOT)->spelling))
        return check_dot(c, node);
    if (opcode_find(name, NOTATION_CALL, &op))
        return check_operation(c, node, op);
    if (c->inlining && !strcmp(name, c->inlining))
        refuse(c, node->token.loc, "'%s' calls itself, and a def may not recurse", name);
    refuse(c, node->token.loc, "unknown function '%s'", name);
}

static struct parts check_node(struct checker *c, const struct node *node)
{
    struct loc loc = node->token.loc;
    enum opcode op;
    struct parts parts = {0};
    switch (node->kind) {
    case NODE_NUMBER: return one_part(c, (struct part){loc, .literal = node});
    case NODE_BOOL: return one_part(c, scalar_part(loc, make_bool(c->cx, !strcmp(node->token.text, "true"))));
    case NODE_NAME: return one_part(c, check_name(c, node));
    case NODE_PREFIX:
        opcode_find(node->token.text, NOTATION_PREFIX, &op);
        return one_part(c, check_operation(c, node, op));
    case NODE_INFIX:
        infix_precedence(node->token.text, &op);
        return one_part(c, check_operation(c, node, op));
    case NODE_IF: return check_if(c, node);
    case NODE_READ: return one_part(c, check_read(c, node));
    case NODE_ARRAY: return one_part(c, check_array(c, node));
    case NODE_SEGOP: return check_segop(c, node);
    case NODE_CALL: {
        const struct binding *def = look_up(c, BINDING_FUNCTION, node->token.text);
        return def ? inline_def(c, node, def) : one_part(c, check_builtin(c, node));
    }
    case NODE_TUPLE: EACH (node, arg, node->args) PUSH(c->cx, parts, check_single(c, arg));
    }
    return parts;
}

struct parts check_expr(struct checker *c, const struct node *node)
{
    if (++c->depth > MAX_DEPTH)
        fail_at(c->cx, FAULT_UNSUPPORTED, node->token.loc, "this expression is over the limit of %d levels",
                MAX_DEPTH);
    if (++c->steps > MAX_STEPS)
        fail_at(c->cx, FAULT_UNSUPPORTED, node->token.loc,
                "with its defs inlined, the program is over the limit of %d expressions", MAX_STEPS);
    struct loc outer = c->cx->working_at;
    c->cx->working_at = node->token.loc;
    struct parts parts = check_node(c, node);
    c->cx->working_at = outer;
    c->depth--;
    return parts;
}

static void name_result(struct part part, const char *name)
{
    struct var *array = part.array ? part.array : part.scalar->var;
    if (array && array->name == unnamed && (part.array || !array->shape.count))
        array->name = name;
}

void check_lets(struct checker *c, const struct block *block)
{
    for (int i = 0; i < block->count; i++) {
        struct tokens names = block->at[i].names;
        struct parts parts = check_expr(c, block->at[i].value);
        if (parts.count != names.count)
            refuse(c, names.at[0].loc, "expected %d name%s, one for each value, found %d", parts.count,
                   parts.count == 1 ? "" : "s", names.count);
        for (int p = 0; p < parts.count; p++) {
            struct part part = settle(c, parts.at[p], part_type(parts.at[p]));
            name_result(part, names.at[p].text);
            declare_value(c, names.at[p].text, part);
        }
    }
}

int64_t check_size(struct checker *c, const struct node *node)
{
    struct stmts unused = {0};
    struct checker inside = *c;
    inside.in_size = true;
    inside.body = &unused;
    struct expr *size = require_scalar(c, check_single(&inside, node));
    c->steps = inside.steps;
    if (!is_integer(size->type))
        refuse(c, start_of(node), "expected an integer for a size, found %s", scalar_name(size->type));
    if (size->kind != EXPR_CONST)
        refuse(c, start_of(node), "expected a size: an expression over literals and `size` names");
    if (!interval_within(size->range, scalar_range(TYPE_I32)))
        fail_at(c->cx, FAULT_UNSUPPORTED, start_of(node), "this size is over the limit of i32");
    return size->value.i;
}

int64_t check_extent(struct checker *c, const struct node *node)
{
    int64_t extent = check_size(c, node);
    if (extent < 1)
        refuse(c, start_of(node), "expected a size of at least 1, found %" PRId64, extent);
    return extent;
}

struct shape check_shape(struct checker *c, struct nodes dims)
{
    struct shape shape = {0};
    EACH (node, dim, dims)
        PUSH(c->cx, shape, check_extent(c, dim));
    return shape;
}
