#include "codegen/opencl/gpu.h"
#include "codegen/opencl/values.h"

#include <inttypes.h>

/* Mesa makes four instructions of a vector's `?:`, two of `select`, and one of a built-in extreme. */
const char *gpu_extreme(struct emitter *em, const struct expr *extreme)
{
    bool larger = dropping_nan(extreme->op) == OP_MAX;
    if (!is_float(extreme->type))
        return larger ? "max" : "min";
    if (extreme->op == dropping_nan(extreme->op))
        return larger ? "fmax" : "fmin";
    bool tests_nan = !is_never_nan(extreme->args.at[1]);
    const char *type = type_of(em, extreme);
    const char *name =
        format(em->cx, "%s%s_%s", opcode_info(extreme->op)->spelling, tests_nan ? "" : "_with_number", type);
    const char *takes_b = format(em->cx, "(b %c a)%s", larger ? '>' : '<', tests_nan ? " | (b != b)" : "");
    if (is_new_helper(em, name))
        text_printf(&em->helpers, "static inline %s %s(%s a, %s b) {\n  return %s;\n}\n\n", type, name, type,
                    type, format(em->cx, extreme->lanes > 1 ? "select(a, b, %s)" : "%s ? b : a", takes_b));
    return name;
}

/* The driver knows neither the sign nor the size of an index, and would take the high half of a product,
 * which is four multiplies on a Mali. For a small one, the low half is enough. */
const char *gpu_division(struct emitter *em, const struct expr *division, const char *number)
{
    int64_t most = division->args.at[0]->range.hi;
    int64_t divisor = division->args.at[1]->value.i;
    for (int shift = 0; shift < 32 && division->op == OP_DIV; shift++) {
        int64_t unit = (int64_t)1 << shift;
        int64_t factor = ceil_div(unit, divisor);
        if ((factor * divisor - unit) * most < unit && factor * most <= UINT32_MAX)
            return format(em->cx, "((int)((uint)%s * %" PRId64 "u >> %d))", number, factor, shift);
    }
    return format(em->cx, "((int)((uint)%s %s %" PRId64 "u))", number, opcode_info(division->op)->spelling,
                  divisor);
}
