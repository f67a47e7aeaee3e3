/* Numbers in options and in tensors, as doubles. */
#include "cli/cli.h"

#include <math.h>
#include <stdlib.h>

int read_numbers(const char *text, double *numbers, int most)
{
    for (int count = 0; count < most;) {
        char *end;
        double number = strtod(text, &end);
        if (end != text && *end == '/')
            number /= strtod(end + 1, &end);
        if (end == text || !isfinite(number) || (*end && *end != ','))
            break;
        numbers[count++] = number;
        if (!*end)
            return count;
        text = end + 1;
    }
    return 0;
}

size_t element_count(const clconvrt_tensor *tensor)
{
    return clconvrt_tensor_bytes(tensor) / clconvrt_type_bytes(tensor->type);
}

static double from_half(uint16_t bits)
{
    int exponent = bits >> 10 & 31;
    int fraction = bits & 1023;
    double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    return bits & 0x8000 ? -size : size;
}

double element_at(clconvrt_type type, const void *values, size_t index)
{
    switch (type) {
    case CLCONVRT_BOOL:
    case CLCONVRT_U8: return ((const uint8_t *)values)[index];
    case CLCONVRT_I8: return ((const int8_t *)values)[index];
    case CLCONVRT_I16: return ((const int16_t *)values)[index];
    case CLCONVRT_I32: return ((const int32_t *)values)[index];
    case CLCONVRT_U32: return ((const uint32_t *)values)[index];
    case CLCONVRT_I64: return (double)((const int64_t *)values)[index];
    case CLCONVRT_F16: return from_half(((const uint16_t *)values)[index]);
    case CLCONVRT_F32: return ((const float *)values)[index];
    default: return ((const double *)values)[index];
    }
}
