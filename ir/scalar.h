/* The scalar types and their values. */
#ifndef IR_SCALAR_H
#define IR_SCALAR_H

#include "ir/context.h"

/* Tag, name, bytes, least and greatest value. Plans store the position in this list: append only. */
#define SCALARS(X)                         \
    X(BOOL, "bool", 1, 0, 1)               \
    X(I8, "i8", 1, INT8_MIN, INT8_MAX)     \
    X(U8, "u8", 1, 0, UINT8_MAX)           \
    X(I16, "i16", 2, INT16_MIN, INT16_MAX) \
    X(I32, "i32", 4, INT32_MIN, INT32_MAX) \
    X(U32, "u32", 4, 0, UINT32_MAX)        \
    X(I64, "i64", 8, INT64_MIN, INT64_MAX) \
    X(F16, "f16", 2, INT64_MIN, INT64_MAX) \
    X(F32, "f32", 4, INT64_MIN, INT64_MAX) \
    X(F64, "f64", 8, INT64_MIN, INT64_MAX)

enum scalar {
#define X(tag, name, bytes, least, greatest) TYPE_##tag,
    SCALARS(X)
#undef X
};
enum { SCALAR_COUNT = TYPE_F64 + 1 };

/* `f` for floats, already rounded to their type; `i` for the rest, already wrapped. */
union number {
    int64_t i;
    double f;
};

/* Both ends are included. It says nothing about a float. */
struct interval {
    int64_t lo;
    int64_t hi;
};

const char *scalar_name(enum scalar type);
int scalar_bytes(enum scalar type);
struct interval scalar_range(enum scalar type);
bool scalar_from_name(const char *name, enum scalar *type);

static inline bool is_float(enum scalar type)
{
    return type == TYPE_F16 || type == TYPE_F32 || type == TYPE_F64;
}

static inline bool is_integer(enum scalar type)
{
    return type != TYPE_BOOL && !is_float(type);
}

static inline bool is_signed(enum scalar type)
{
    return scalar_range(type).lo < 0;
}

static inline bool interval_within(struct interval inner, struct interval outer)
{
    return inner.lo >= outer.lo && inner.hi <= outer.hi;
}

int64_t wrap_integer(enum scalar type, uint64_t bits);
double round_float(enum scalar type, double value);
uint16_t half_from_double(double value);
double half_to_double(uint16_t bits);

/* Element `index` of an array in memory, which need not be aligned. */
union number load_number(enum scalar type, const void *array, int64_t index);
void store_number(enum scalar type, void *array, int64_t index, union number value);

/* The shortest decimal text that reads back as `value`, with a point or an exponent. For finite values. */
const char *float_text(struct context *cx, enum scalar type, double value);

#endif
