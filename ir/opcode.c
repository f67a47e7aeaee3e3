#include "ir/opcode.h"

#include <math.h>
#include <string.h>

static const struct opcode_info opcodes[] = {
#define X(tag, spelling, operands, types, notation, precedence) \
    {spelling, operands, types, NOTATION_##notation, precedence},
    OPCODES(X)
#undef X
};

const struct opcode_info *opcode_info(enum opcode op)
{
    return &opcodes[op];
}

bool opcode_find(const char *spelling, enum notation notation, enum opcode *op)
{
    for (int i = 0; i < COUNT_OF(opcodes); i++)
        if (opcodes[i].notation == notation && !strcmp(opcodes[i].spelling, spelling)) {
            *op = (enum opcode)i;
            return true;
        }
    return false;
}

bool opcode_takes(enum opcode op, enum scalar type)
{
    if (type == TYPE_BOOL)
        return opcodes[op].types & ON_BOOL;
    return opcodes[op].types & (is_float(type) ? ON_FLOAT : ON_INTEGER);
}

int64_t floor_div(int64_t a, int64_t b)
{
    if (b == 0 || b == -1)
        return b ? (int64_t)(0 - (uint64_t)a) : 0;
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

int64_t floor_mod(int64_t a, int64_t b)
{
    if (b == 0 || b == -1)
        return 0;
    int64_t rest = a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static bool compare(enum opcode op, bool less, bool equal, bool greater)
{
    if (op == OP_NE)
        return !equal;
    return (less && (op == OP_LT || op == OP_LE)) || (greater && (op == OP_GT || op == OP_GE)) ||
           (equal && (op == OP_LE || op == OP_GE || op == OP_EQ));
}

static uint64_t integer_bits(enum opcode op, int width, int64_t a, int64_t b)
{
    uint64_t x = (uint64_t)a;
    uint64_t y = (uint64_t)b;
    switch (op) {
    case OP_NEG: return 0 - x;
    case OP_NOT:
    case OP_INVERT: return ~x;
    case OP_MUL: return x * y;
    case OP_DIV: return (uint64_t)floor_div(a, b);
    case OP_MOD: return (uint64_t)floor_mod(a, b);
    case OP_ADD: return x + y;
    case OP_SUB: return x - y;
    case OP_SHL: return x << (b & (width - 1));
    case OP_SHR: return (uint64_t)(a >> (b & (width - 1)));
    case OP_AND: return x & y;
    case OP_XOR: return x ^ y;
    case OP_OR: return x | y;
    case OP_MIN: return a < b ? x : y;
    case OP_MAX: return a > b ? x : y;
    case OP_ABS: return a < 0 ? 0 - x : x;
    default: return 0;
    }
}

static double float_value(enum opcode op, double a, double b)
{
    switch (op) {
    case OP_NEG: return -a;
    case OP_MUL: return a * b;
    case OP_DIV: return a / b;
    case OP_ADD: return a + b;
    case OP_SUB: return a - b;
    case OP_MIN: return fmin(a, b);
    case OP_MAX: return fmax(a, b);
    case OP_MINIMUM: return isunordered(a, b) ? NAN : fmin(a, b);
    case OP_MAXIMUM: return isunordered(a, b) ? NAN : fmax(a, b);
    case OP_ABS: return fabs(a);
    case OP_FLOOR: return floor(a);
    case OP_ROUND: return nearbyint(a);
    case OP_SQRT: return sqrt(a);
    case OP_EXP: return exp(a);
    case OP_LOG: return log(a);
    case OP_POW: return pow(a, b);
    case OP_FMOD: return fmod(a, b);
    case OP_TANH: return tanh(a);
    case OP_ERF: return erf(a);
    case OP_SIN: return sin(a);
    case OP_COS: return cos(a);
    default: return NAN;
    }
}

union number evaluate_opcode(enum opcode op, enum scalar type, union number a, union number b)
{
    if (is_comparison(op) && is_float(type))
        return (union number){.i = compare(op, (a.f < b.f), a.f == b.f, (a.f > b.f))};
    if (is_comparison(op))
        return (union number){.i = compare(op, (a.i < b.i), a.i == b.i, (a.i > b.i))};
    if (is_float(type))
        return (union number){.f = round_float(type, float_value(op, a.f, b.f))};
    return (union number){.i = wrap_integer(type, integer_bits(op, 8 * scalar_bytes(type), a.i, b.i))};
}

static int64_t saturate(struct interval range, double value)
{
    if (isnan(value))
        return 0;
    if (value <= (double)range.lo)
        return range.lo;
    return value >= (double)range.hi ? range.hi : (int64_t)value;
}

union number convert_number(enum scalar to, enum scalar from, union number value)
{
    if (to == TYPE_BOOL)
        return (union number){.i = is_float(from) ? value.f != 0 : value.i != 0};
    if (!is_float(to))
        return (union number){.i = is_float(from) ? saturate(scalar_range(to), value.f)
                                                  : wrap_integer(to, (uint64_t)value.i)};
    if (is_float(from))
        return (union number){.f = round_float(to, value.f)};
    /* Through a double, a wide integer would be rounded twice. */
    return (union number){.f = to == TYPE_F32 ? (float)value.i : round_float(to, (double)value.i)};
}
