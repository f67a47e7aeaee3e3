/* Tokens to a syntax tree, by recursive descent. */
#include "ir/syntax.h"

#include "ir/text.h"

#include <string.h>

enum { MAX_NESTING = 256, MAX_TOKENS = 5000000, MOST_PARENTHESES_IN_COUNT = 8 };

struct parser {
    struct context *cx;
    size_t offset;
    struct token token;
    int nesting;
    int tokens;
};

static struct node *parse_expr(struct parser *p);
static struct node *parse_unary(struct parser *p);

static struct token advance(struct parser *p)
{
    struct token passed = p->token;
    p->token = next_token(p->cx, &p->offset);
    if (p->token.kind != TOKEN_END && ++p->tokens > MAX_TOKENS)
        fail_at(p->cx, FAULT_UNSUPPORTED, p->token.loc, "the file is over the limit of %d tokens",
                MAX_TOKENS);
    return passed;
}

static bool sees(const struct parser *p, const char *text)
{
    return !strcmp(p->token.text, text);
}

static bool accept(struct parser *p, const char *text)
{
    if (!sees(p, text))
        return false;
    advance(p);
    return true;
}

static _Noreturn void expected(struct parser *p, const char *wanted)
{
    if (p->token.kind == TOKEN_END)
        fail_at(p->cx, FAULT_INPUT, p->token.loc, "expected %s, found the end of the file", wanted);
    fail_at(p->cx, FAULT_INPUT, p->token.loc, "expected %s, found %s'%.60s'", wanted,
            p->token.kind == TOKEN_KEYWORD ? "the reserved word " : "", p->token.text);
}

static void expect(struct parser *p, const char *text)
{
    if (!accept(p, text))
        expected(p, format(p->cx, "'%s'", text));
}

static struct token expect_name(struct parser *p)
{
    if (p->token.kind != TOKEN_NAME)
        expected(p, "a name");
    return advance(p);
}

/* True after a comma; false after the symbol that ends the list. */
static bool list_continues(struct parser *p, const char *end)
{
    if (accept(p, ","))
        return true;
    if (!accept(p, end))
        expected(p, format(p->cx, "',' or '%s'", end));
    return false;
}

static struct nodes parse_exprs(struct parser *p, const char *end)
{
    struct nodes nodes = {0};
    do
        PUSH(p->cx, nodes, parse_expr(p));
    while (list_continues(p, end));
    return nodes;
}

static struct tokens parse_names(struct parser *p, const char *end)
{
    struct tokens names = {0};
    do
        PUSH(p->cx, names, expect_name(p));
    while (list_continues(p, end));
    return names;
}

static struct block parse_lets(struct parser *p)
{
    struct block block = {0};
    expect(p, "{");
    while (accept(p, "let")) {
        struct let let = {parse_names(p, "=")};
        let.value = parse_expr(p);
        expect(p, ";");
        PUSH(p->cx, block, let);
    }
    return block;
}

static struct block parse_block(struct parser *p, bool placed)
{
    struct block block = parse_lets(p);
    if (placed) {
        expect(p, "[");
        block.place = parse_exprs(p, "]");
        expect(p, "=>");
    }
    block.value = parse_expr(p);
    expect(p, "}");
    return block;
}

static enum role parse_role(struct parser *p)
{
    if (!accept(p, "@"))
        return ROLE_SERIAL;
    for (enum role role = ROLE_SERIAL; role <= ROLE_DOT; role++)
        if (accept(p, role_name(role)))
            return role;
    expected(p, "a role: serial, group, item, unroll, vector or dot");
}

static struct axis parse_axis(struct parser *p)
{
    struct axis axis = {expect_name(p)};
    expect(p, "<");
    axis.bound = parse_expr(p);
    axis.role = parse_role(p);
    return axis;
}

static struct space parse_space(struct parser *p, const char *end)
{
    struct space space = {0};
    if (accept(p, end))
        return space;
    do
        PUSH(p->cx, space, parse_axis(p));
    while (list_continues(p, end));
    return space;
}

static void parse_clauses(struct parser *p, struct segop *segop)
{
    if (segop->kind == STMT_SCATTER) {
        expect(p, "into");
        segop->target = expect_name(p);
        return;
    }
    if (segop->kind == STMT_HIST || (segop->kind != STMT_REDUCE && sees(p, "into"))) {
        expect(p, "into");
        expect(p, "[");
        segop->into = parse_exprs(p, "]");
    }
    if (segop->kind == STMT_MAP)
        return;
    expect(p, "with");
    segop->combiner = expect_name(p);
    if (segop->kind != STMT_HIST && accept(p, "from"))
        segop->start = parse_block(p, false);
}

/* `loop` is no reserved word. Only `carry` after its parentheses tells a loop from a call. */
static bool sees_loop(const struct parser *p)
{
    struct parser ahead = *p;
    if (!accept(&ahead, "loop") || !accept(&ahead, "("))
        return false;
    for (int open = 1; open; advance(&ahead)) {
        if (ahead.token.kind == TOKEN_END || sees(&ahead, "{"))
            return false;
        if (open == 1 && sees(&ahead, ";"))
            return true;
        /* Or each of many nested calls would read to the end of them all. */
        if (open > MOST_PARENTHESES_IN_COUNT)
            return false;
        open += sees(&ahead, "(") - sees(&ahead, ")");
    }
    return sees(&ahead, "carry");
}

/* Without a semicolon there are no segments. */
static void parse_loop_spaces(struct parser *p, struct segop *segop)
{
    struct loc counter_at = p->token.loc;
    if (!sees(p, ";"))
        do
            PUSH(p->cx, segop->folded, parse_axis(p));
        while (accept(p, ","));
    if (accept(p, ";")) {
        counter_at = p->token.loc;
        segop->axes = segop->folded;
        segop->folded = parse_space(p, ")");
    } else {
        expect(p, ")");
    }
    if (segop->folded.count != 1)
        fail_at(p->cx, FAULT_INPUT, counter_at, "expected one axis to count the steps, found %d",
                segop->folded.count);
}

static struct segop *parse_loop(struct parser *p)
{
    struct segop *segop = NEW(p->cx, struct segop);
    segop->kind = STMT_LOOP;
    expect(p, "loop");
    expect(p, "(");
    parse_loop_spaces(p, segop);
    expect(p, "carry");
    segop->carried = parse_names(p, "from");
    segop->start = parse_block(p, false);
    if (accept(p, "while"))
        segop->condition = expect_name(p);
    segop->body = parse_block(p, false);
    return segop;
}

/* NULL if no other segmented operation starts here. */
static struct segop *parse_segop(struct parser *p)
{
    bool group = accept(p, "group");
    if (group && !sees(p, "map"))
        expected(p, "'map'");
    enum stmt_kind kind = STMT_MAP;
    while (!accept(p, stmt_kind_name(kind)))
        if (kind++ == STMT_SCATTER)
            return NULL;
    struct segop *segop = NEW(p->cx, struct segop);
    segop->kind = kind;
    segop->group = group;
    bool folds = kind != STMT_MAP && kind != STMT_SCATTER;
    expect(p, "(");
    segop->axes = parse_space(p, folds ? ";" : ")");
    struct loc folded_at = p->token.loc;
    if (folds)
        segop->folded = parse_space(p, ")");
    bool in_lanes = segop->folded.count == 2 && segop->folded.at[1].role == ROLE_VECTOR;
    if (kind == STMT_SCAN && segop->folded.count != 1 && !in_lanes)
        fail_at(p->cx, FAULT_INPUT, folded_at, "expected one axis to scan along, found %d",
                segop->folded.count);
    parse_clauses(p, segop);
    segop->body = parse_block(p, kind == STMT_SCATTER || segop->into.count);
    return segop;
}

static struct node *new_node(struct parser *p, enum node_kind kind, struct token token)
{
    struct node *node = NEW(p->cx, struct node);
    node->kind = kind;
    node->token = token;
    return node;
}

static struct node *parse_named(struct parser *p)
{
    struct node *node = new_node(p, NODE_NAME, advance(p));
    if (node->token.kind == TOKEN_KEYWORD || sees(p, "(")) {
        expect(p, "(");
        node->kind = NODE_CALL;
        if (!accept(p, ")"))
            node->args = parse_exprs(p, ")");
    } else if (accept(p, "[")) {
        node->kind = NODE_READ;
        node->args = parse_exprs(p, "]");
        node->fallback = accept(p, "??") ? parse_unary(p) : NULL;
    }
    return node;
}

static bool sees_number(const struct parser *p)
{
    return p->token.kind == TOKEN_NUMBER || sees(p, "inf");
}

static struct node *parse_primary(struct parser *p)
{
    enum scalar type;
    if (sees_number(p))
        return new_node(p, NODE_NUMBER, advance(p));
    if (sees(p, "true") || sees(p, "false"))
        return new_node(p, NODE_BOOL, advance(p));
    bool is_loop = sees_loop(p);
    if ((p->token.kind == TOKEN_NAME && !is_loop) || scalar_from_name(p->token.text, &type))
        return parse_named(p);
    if (sees(p, "(") || sees(p, "[")) {
        bool array = sees(p, "[");
        struct node *node = new_node(p, array ? NODE_ARRAY : NODE_TUPLE, advance(p));
        node->args = parse_exprs(p, array ? "]" : ")");
        return !array && node->args.count == 1 ? node->args.at[0] : node;
    }
    struct node *node = new_node(p, NODE_SEGOP, p->token);
    node->segop = is_loop ? parse_loop(p) : parse_segop(p);
    if (!node->segop)
        expected(p, "an expression");
    return node;
}

static struct node *parse_if(struct parser *p)
{
    struct node *node = new_node(p, NODE_IF, advance(p));
    PUSH(p->cx, node->args, parse_expr(p));
    expect(p, "then");
    PUSH(p->cx, node->args, parse_expr(p));
    expect(p, "else");
    PUSH(p->cx, node->args, parse_expr(p));
    return node;
}

static struct node *parse_prefix(struct parser *p)
{
    struct node *node = new_node(p, NODE_PREFIX, advance(p));
    if (strcmp(node->token.text, "-") != 0 || !sees_number(p)) {
        PUSH(p->cx, node->args, parse_unary(p));
        return node;
    }
    node->kind = NODE_NUMBER;
    node->token.text = advance(p).text;
    node->negative = true;
    return node;
}

static struct node *parse_unary(struct parser *p)
{
    enum opcode op;
    if (++p->nesting > MAX_NESTING)
        fail_at(p->cx, FAULT_UNSUPPORTED, p->token.loc, "nesting is over the limit of %d levels",
                MAX_NESTING);
    struct node *node = sees(p, "if")                                      ? parse_if(p)
                        : opcode_find(p->token.text, NOTATION_PREFIX, &op) ? parse_prefix(p)
                                                                           : parse_primary(p);
    p->nesting--;
    return node;
}

int infix_precedence(const char *symbol, enum opcode *op)
{
    if (!strcmp(symbol, "&&") || !strcmp(symbol, "||")) {
        *op = symbol[0] == '&' ? OP_AND : OP_OR;
        return *op == OP_AND ? 2 : 1;
    }
    return opcode_find(symbol, NOTATION_INFIX, op) ? opcode_info(*op)->precedence : 0;
}

static struct node *parse_infix(struct parser *p, int weakest)
{
    struct node *left = parse_unary(p);
    for (;;) {
        enum opcode op;
        int precedence = infix_precedence(p->token.text, &op);
        if (precedence < weakest)
            return left;
        struct node *node = new_node(p, NODE_INFIX, advance(p));
        PUSH(p->cx, node->args, left);
        PUSH(p->cx, node->args, parse_infix(p, precedence + 1));
        left = node;
    }
}

static struct node *parse_expr(struct parser *p)
{
    return parse_infix(p, 1);
}

static struct params parse_params(struct parser *p, const char *end)
{
    struct params params = {0};
    if (accept(p, end))
        return params;
    do {
        struct param param = {.constant = accept(p, "const")};
        param.name = expect_name(p);
        expect(p, ":");
        if (!scalar_from_name(p->token.text, &param.type))
            expected(p, "a type: bool, i8, u8, i16, i32, u32, i64, f16, f32 or f64");
        advance(p);
        if (accept(p, "["))
            param.dims = parse_exprs(p, "]");
        PUSH(p->cx, params, param);
    } while (list_continues(p, end));
    return params;
}

static struct item *start_item(struct parser *p, struct items *items, enum item_kind kind)
{
    struct item *item = NEW(p->cx, struct item);
    item->kind = kind;
    item->name = expect_name(p);
    PUSH(p->cx, *items, item);
    expect(p, kind == ITEM_SIZE ? "=" : "(");
    if (kind != ITEM_SIZE)
        item->params = parse_params(p, kind == ITEM_OP ? ";" : ")");
    return item;
}

static void finish_op(struct parser *p, struct item *item)
{
    item->right = parse_params(p, ")");
    expect(p, "neutral");
    item->value = parse_expr(p);
    item->commutative = accept(p, "commutative");
    item->body = parse_block(p, false);
}

static void finish_fn(struct parser *p, struct item *item)
{
    expect(p, "->");
    expect(p, "(");
    item->results = parse_names(p, ")");
    item->body = parse_lets(p);
    if (!accept(p, "}"))
        expected(p, "'let' or '}'");
}

static void parse_item(struct parser *p, struct items *items)
{
    if (accept(p, "size")) {
        do {
            struct item *item = start_item(p, items, ITEM_SIZE);
            item->value = parse_expr(p);
        } while (list_continues(p, ";"));
    } else if (accept(p, "op")) {
        finish_op(p, start_item(p, items, ITEM_OP));
    } else if (accept(p, "def")) {
        struct item *item = start_item(p, items, ITEM_DEF);
        item->body = parse_block(p, false);
    } else if (accept(p, "fn")) {
        finish_fn(p, start_item(p, items, ITEM_FN));
    } else {
        expected(p, "'size', 'op', 'def' or 'fn'");
    }
}

struct items parse_items(struct context *cx)
{
    struct parser p = {cx};
    struct items items = {0};
    advance(&p);
    while (p.token.kind != TOKEN_END)
        parse_item(&p, &items);
    return items;
}
