/* The syntax tree of a `.seg` file, which lives only until it is checked. */
#ifndef IR_SYNTAX_H
#define IR_SYNTAX_H

#include "ir/lex.h"
#include "ir/program.h"

struct nodes {
    LIST_OF(struct node *);
};

struct tokens {
    LIST_OF(struct token);
};

struct let {
    struct tokens names;
    struct node *value;
};

struct block {
    LIST_OF(struct let);
    struct nodes place; /* before `=>` */
    struct node *value; /* NULL in a `fn` */
};

struct axis {
    struct token name;
    struct node *bound;
    enum role role;
};

struct space {
    LIST_OF(struct axis);
};

struct segop {
    enum stmt_kind kind;
    bool group;
    struct space axes;
    struct space folded;
    struct nodes into;   /* dimensions */
    struct token target; /* of a scatter */
    struct token combiner;
    struct block start;
    struct block body;
    struct tokens carried;  /* by a loop */
    struct token condition; /* after its `while` */
};

enum node_kind {
    NODE_NUMBER, /* also `inf` */
    NODE_BOOL,
    NODE_NAME,
    NODE_PREFIX,
    NODE_INFIX,
    NODE_IF,
    NODE_READ,
    NODE_CALL,
    NODE_TUPLE,
    NODE_ARRAY,
    NODE_SEGOP,
};

struct node {
    enum node_kind kind;
    struct token token; /* the number, name or operator */
    struct nodes args;
    union {
        bool negative;         /* NODE_NUMBER */
        struct node *fallback; /* NODE_READ */
        struct segop *segop;   /* NODE_SEGOP */
    };
};

struct param {
    struct token name;
    bool constant;
    enum scalar type;
    struct nodes dims;
};

struct params {
    LIST_OF(struct param);
};

enum item_kind { ITEM_SIZE, ITEM_OP, ITEM_DEF, ITEM_FN };

struct item {
    enum item_kind kind;
    struct token name;
    struct node *value; /* a size, or an operator's neutral value */
    struct params params;
    struct params right; /* an operator's second operand */
    bool commutative;
    struct tokens results;
    struct block body;
};

struct items {
    LIST_OF(struct item *);
};

/* Parses the context's source. */
struct items parse_items(struct context *cx);

/* The operation behind an infix symbol; `&&` and `||` are `&` and `|` on bool. Returns 0 if it is none. */
int infix_precedence(const char *symbol, enum opcode *op);

#endif
