/* Each operation on scalars, described once for the parser, printer, verifier and emitters. */
#ifndef IR_OPCODE_H
#define IR_OPCODE_H

#include "ir/scalar.h"

/* The types that an operation takes. */
enum { ON_BOOL = 1, ON_INTEGER = 2, ON_FLOAT = 4, ON_NUMBER = 6, ON_BITS = 3, ON_ANY = 7 };

enum notation {
    NOTATION_PREFIX,
    NOTATION_INFIX,
    NOTATION_CALL,
    NOTATION_SPECIAL, /* has a syntax of its own */
    NOTATION_KERNEL,  /* exists only in kernel IR */
};

/* Tag, spelling, operands (0 for any number), operand types, notation, precedence if infix. */
#define OPCODES(X)                                  \
    X(NEG, "-", 1, ON_NUMBER, PREFIX, 0)            \
    X(NOT, "!", 1, ON_BOOL, PREFIX, 0)              \
    X(INVERT, "~", 1, ON_INTEGER, PREFIX, 0)        \
    X(MUL, "*", 2, ON_NUMBER, INFIX, 10)            \
    X(DIV, "/", 2, ON_NUMBER, INFIX, 10)            \
    X(MOD, "%", 2, ON_INTEGER, INFIX, 10)           \
    X(ADD, "+", 2, ON_NUMBER, INFIX, 9)             \
    X(SUB, "-", 2, ON_NUMBER, INFIX, 9)             \
    X(SHL, "<<", 2, ON_INTEGER, INFIX, 8)           \
    X(SHR, ">>", 2, ON_INTEGER, INFIX, 8)           \
    X(LT, "<", 2, ON_NUMBER, INFIX, 7)              \
    X(LE, "<=", 2, ON_NUMBER, INFIX, 7)             \
    X(GT, ">", 2, ON_NUMBER, INFIX, 7)              \
    X(GE, ">=", 2, ON_NUMBER, INFIX, 7)             \
    X(EQ, "==", 2, ON_ANY, INFIX, 6)                \
    X(NE, "!=", 2, ON_ANY, INFIX, 6)                \
    X(AND, "&", 2, ON_BITS, INFIX, 5)               \
    X(XOR, "^", 2, ON_BITS, INFIX, 4)               \
    X(OR, "|", 2, ON_BITS, INFIX, 3)                \
    X(MIN, "min", 2, ON_NUMBER, CALL, 0)            \
    X(MAX, "max", 2, ON_NUMBER, CALL, 0)            \
    X(MINIMUM, "minimum", 2, ON_NUMBER, CALL, 0)    \
    X(MAXIMUM, "maximum", 2, ON_NUMBER, CALL, 0)    \
    X(ABS, "abs", 1, ON_NUMBER, CALL, 0)            \
    X(FLOOR, "floor", 1, ON_FLOAT, CALL, 0)         \
    X(ROUND, "round", 1, ON_FLOAT, CALL, 0)         \
    X(SQRT, "sqrt", 1, ON_FLOAT, CALL, 0)           \
    X(EXP, "exp", 1, ON_FLOAT, CALL, 0)             \
    X(LOG, "log", 1, ON_FLOAT, CALL, 0)             \
    X(POW, "pow", 2, ON_FLOAT, CALL, 0)             \
    X(FMOD, "fmod", 2, ON_FLOAT, CALL, 0)           \
    X(TANH, "tanh", 1, ON_FLOAT, CALL, 0)           \
    X(ERF, "erf", 1, ON_FLOAT, CALL, 0)             \
    X(SIN, "sin", 1, ON_FLOAT, CALL, 0)             \
    X(COS, "cos", 1, ON_FLOAT, CALL, 0)             \
    X(DOT, "dot", 2, ON_INTEGER, CALL, 0)           \
    X(CONVERT, "convert", 1, ON_ANY, SPECIAL, 0)    \
    X(SELECT, "if", 3, ON_ANY, SPECIAL, 0)          \
    X(BITCAST, "bitcast", 1, ON_NUMBER, KERNEL, 0)  \
    X(BROADCAST, "broadcast", 1, ON_ANY, KERNEL, 0) \
    X(CONCAT, "concat", 0, ON_ANY, KERNEL, 0)       \
    X(SWIZZLE, "swizzle", 1, ON_ANY, KERNEL, 0)     \
    X(WORD, "word", 0, ON_INTEGER, KERNEL, 0)       \
    X(DOT_WORDS, "dot_words", 3, ON_INTEGER, KERNEL, 0)

enum opcode {
#define X(tag, spelling, operands, types, notation, precedence) OP_##tag,
    OPCODES(X)
#undef X
};

struct opcode_info {
    const char *spelling;
    int operands;
    int types;
    enum notation notation;
    int precedence;
};

const struct opcode_info *opcode_info(enum opcode op);
bool opcode_find(const char *spelling, enum notation notation, enum opcode *op);
bool opcode_takes(enum opcode op, enum scalar type);

static inline bool is_comparison(enum opcode op)
{
    return op == OP_LT || op == OP_LE || op == OP_GT || op == OP_GE || op == OP_EQ || op == OP_NE;
}

/* OP_MIN and OP_MAX give the operand that is not NaN, where OP_MINIMUM and OP_MAXIMUM give NaN. */
static inline enum opcode dropping_nan(enum opcode op)
{
    return op == OP_MINIMUM ? OP_MIN : op == OP_MAXIMUM ? OP_MAX : op;
}

static inline bool is_extreme(enum opcode op)
{
    return dropping_nan(op) == OP_MIN || dropping_nan(op) == OP_MAX;
}

/* Drivers and the reference each have their own last bits for these. */
static inline bool is_approximated(enum opcode op)
{
    return op == OP_EXP || op == OP_LOG || op == OP_POW || op == OP_TANH || op == OP_ERF || op == OP_SIN ||
           op == OP_COS;
}

static inline bool is_shift(enum opcode op)
{
    return op == OP_SHL || op == OP_SHR;
}

/* The meaning of a prefix, infix or call operation whose first operand has `type`. */
union number evaluate_opcode(enum opcode op, enum scalar type, union number a, union number b);
union number convert_number(enum scalar to, enum scalar from, union number value);

/* The language's integer division: it rounds down, and gives 0 for a divisor of 0. */
int64_t floor_div(int64_t a, int64_t b);
int64_t floor_mod(int64_t a, int64_t b);

#endif
