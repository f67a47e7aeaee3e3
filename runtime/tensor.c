#include "runtime/clconvrt.h"

static const struct {
    char name[7];
    unsigned char bytes;
} types[] = {{"bool", 1}, {"i8", 1},  {"u8", 1},  {"i16", 2}, {"i32", 4},
             {"u32", 4},  {"i64", 8}, {"f16", 2}, {"f32", 4}, {"f64", 8}};

const char *clconvrt_type_name(clconvrt_type type)
{
    return (unsigned)type <= CLCONVRT_F64 ? types[type].name : "unknown";
}

size_t clconvrt_type_bytes(clconvrt_type type)
{
    return (unsigned)type <= CLCONVRT_F64 ? types[type].bytes : 0;
}

size_t clconvrt_tensor_bytes(const clconvrt_tensor *tensor)
{
    size_t bytes = clconvrt_type_bytes(tensor->type);
    if (tensor->rank < 0 || tensor->rank > CLCONVRT_MAX_RANK)
        return 0;
    for (int d = 0; d < tensor->rank; d++)
        if (tensor->dims[d] < 0 || __builtin_mul_overflow(bytes, tensor->dims[d], &bytes))
            return 0;
    return bytes;
}
