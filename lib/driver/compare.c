/* Holds a result against the reference's, within the promised accuracy. */
#include "lib/driver/compiler.h"

#include <math.h>

static double as_double(enum scalar type, union number value)
{
    return is_float(type) ? value.f : (double)value.i;
}

static bool rounds_narrowly(struct context *cx, struct stmt *top)
{
    struct stmts all = all_stmts(cx, one_stmt(cx, top));
    EACH (stmt, stmt, all) {
        struct exprs roots = stmt_exprs(cx, stmt);
        if (stmt->combiner)
            exprs_append(cx, &roots, stmt->combiner->values);
        struct exprs nodes = expr_nodes(cx, roots);
        EACH (expr, e, nodes)
            if (e->kind == EXPR_APPLY && is_float(e->type) && e->type != TYPE_F64)
                return true;
    }
    return false;
}

struct table find_inexact(struct context *cx, const struct program *program)
{
    struct table inexact = {cx};
    bool gives_doubles = false;
    EACH (var, output, program->outputs)
        gives_doubles = gives_doubles || output->type == TYPE_F64;
    for (int i = 0; gives_doubles && i < program->body.count; i++) {
        struct stmt *stmt = program->body.at[i];
        bool is_inexact = rounds_narrowly(cx, stmt);
        struct vars operands = free_vars(cx, stmt);
        EACH (var, operand, operands)
            is_inexact = is_inexact || table_number(&inexact, operand);
        EACH (var, result, stmt->results)
            table_add(&inexact, result, is_inexact);
    }
    return inexact;
}

static double allowed_error(const clconv_compiler *compiler, const struct var *array, const void *wanted)
{
    double largest = 0;
    for (int64_t i = 0, count = shape_elements(outward_shape(array)); i < count && is_float(array->type);
         i++) {
        double size = fabs(load_number(array->type, wanted, i).f);
        largest = isfinite(size) ? fmax(largest, size) : largest;
    }
    bool in_halves = array->type == TYPE_F16 || compiler->options.half_precision;
    if (array->type == TYPE_F64 && !table_number(&compiler->size->inexact, array))
        return largest * 1e-10;
    return largest * (in_halves ? 1e-2 : compiler->is_network ? 1e-3 : 1e-4);
}

static double gap_between(enum scalar type, union number a, union number b)
{
    if (!is_float(type))
        return a.i == b.i ? 0 : fmax(1, fabs((double)a.i - (double)b.i));
    if (a.f == b.f || (isnan(a.f) && isnan(b.f)))
        return 0;
    return isnan(a.f - b.f) ? INFINITY : fabs(a.f - b.f);
}

clconv_difference clconv_compare(const clconv_compiler *compiler, int output, const void *got,
                                 const void *wanted)
{
    if (!compiler->program || output < 0 || output >= compiler->program->outputs.count)
        return (clconv_difference){.first = -1, .count = -1};
    const struct var *array = compiler->program->outputs.at[output];
    clconv_difference difference = {.first = -1, .allowed = allowed_error(compiler, array, wanted)};
    for (int64_t i = 0, count = shape_elements(outward_shape(array)); i < count; i++) {
        union number a = load_number(array->type, got, i);
        union number b = load_number(array->type, wanted, i);
        double gap = gap_between(array->type, a, b);
        difference.largest = fmax(difference.largest, gap);
        if (gap > difference.allowed && !difference.count++) {
            difference.first = i;
            difference.got = as_double(array->type, a);
            difference.wanted = as_double(array->type, b);
        }
    }
    return difference;
}
