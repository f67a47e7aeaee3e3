#include "ir/scalar.h"

#include "ir/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    int bytes;
    struct interval range;
} scalars[] = {
#define X(tag, name, bytes, least, greatest) {name, bytes, {least, greatest}},
    SCALARS(X)
#undef X
};

const char *scalar_name(enum scalar type)
{
    return scalars[type].name;
}

int scalar_bytes(enum scalar type)
{
    return scalars[type].bytes;
}

struct interval scalar_range(enum scalar type)
{
    return scalars[type].range;
}

bool scalar_from_name(const char *name, enum scalar *type)
{
    for (int i = 0; i < SCALAR_COUNT; i++)
        if (!strcmp(name, scalars[i].name)) {
            *type = (enum scalar)i;
            return true;
        }
    return false;
}

int64_t wrap_integer(enum scalar type, uint64_t bits)
{
    if (type == TYPE_BOOL)
        return (int64_t)(bits & 1);
    int spare = 64 - 8 * scalar_bytes(type);
    return is_signed(type) ? (int64_t)(bits << spare) >> spare : (int64_t)(bits << spare >> spare);
}

double round_float(enum scalar type, double value)
{
    if (type == TYPE_F16)
        return half_to_double(half_from_double(value));
    return type == TYPE_F32 ? (double)(float)value : value;
}

uint16_t half_from_double(double value)
{
    int sign = signbit(value) ? 0x8000 : 0;
    double size = fabs(value);
    if (isnan(value))
        return 0x7E00;
    if (size >= 65520)
        return (uint16_t)(sign | 0x7C00);
    int exponent = size < 0x1p-14 ? -14 : ilogb(size);
    /* A significand that rounds up to 2048 carries into the exponent, as it should. */
    int significand = (int)nearbyint(ldexp(size, 10 - exponent));
    return (uint16_t)(sign | (((exponent + 14) << 10) + significand));
}

double half_to_double(uint16_t bits)
{
    int exponent = bits >> 10 & 31;
    int fraction = bits & 1023;
    double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    return bits & 0x8000 ? -size : size;
}

/* Hosts are little-endian, as configure checks, so a narrow value is the start of a wide one. */
union stored {
    uint64_t bits;
    uint16_t half;
    float single;
    double twice;
};

union number load_number(enum scalar type, const void *array, int64_t index)
{
    union stored stored = {0};
    memcpy(&stored, (const char *)array + index * scalar_bytes(type), (size_t)scalar_bytes(type));
    if (type == TYPE_F16)
        return (union number){.f = half_to_double(stored.half)};
    if (is_float(type))
        return (union number){.f = type == TYPE_F32 ? stored.single : stored.twice};
    return (union number){.i = type == TYPE_BOOL ? stored.bits != 0 : wrap_integer(type, stored.bits)};
}

void store_number(enum scalar type, void *array, int64_t index, union number value)
{
    union stored stored = {.bits = (uint64_t)value.i};
    if (type == TYPE_F16)
        stored.half = half_from_double(value.f);
    else if (type == TYPE_F32)
        stored.single = (float)value.f;
    memcpy((char *)array + index * scalar_bytes(type), &stored, (size_t)scalar_bytes(type));
}

const char *float_text(struct context *cx, enum scalar type, double value)
{
    char digits[32];
    for (int precision = 6; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if ((type == TYPE_F64 ? strtod(digits, NULL) : strtof(digits, NULL)) == value)
            break;
    }
    return format(cx, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
}
