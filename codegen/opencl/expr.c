#include "codegen/opencl/expr.h"

#include "codegen/opencl/dot.h"
#include "codegen/opencl/gpu.h"
#include "codegen/opencl/helpers.h"
#include "codegen/opencl/memory.h"
#include "codegen/opencl/rounding.h"
#include "codegen/opencl/values.h"

static const char *cast(struct emitter *em, const char *type, int lanes, const char *value)
{
    return format(em->cx, lanes > 1 ? "convert_%s(%s)" : "((%s)%s)", type, value);
}

static const char *emit_infix(struct emitter *em, struct expr *e)
{
    const char *left = emit_expr(em, e->args.at[0]);
    return format(em->cx, "(%s %s %s)", left, opcode_info(e->op)->spelling, emit_expr(em, e->args.at[1]));
}

/* A bool, with lanes as wide as those of `type`, which is what a vector's `?:` needs. */
static const char *emit_mask(struct emitter *em, struct expr *e, enum scalar type)
{
    bool compares = e->kind == EXPR_APPLY && is_comparison(e->op);
    const char *mask = compares ? emit_infix(em, e) : emit_expr(em, e);
    int bytes = scalar_bytes(held_as(compares ? e->args.at[0]->type : TYPE_BOOL));
    if (e->lanes == 1 || bytes == scalar_bytes(held_as(type)))
        return mask;
    return cast(em, integer_type(em, type, e->lanes, true), e->lanes, mask);
}

static const char *call_helper(struct emitter *em, enum helper helper, const struct expr *e, struct expr *a,
                               struct expr *b)
{
    const char *name = use_helper(em, helper, e->type, a->type, e->lanes);
    const char *first = emit_expr(em, a);
    return b ? format(em->cx, "%s(%s, %s)", name, first, emit_expr(em, b))
             : format(em->cx, "%s(%s)", name, first);
}

const char *half_bits(struct emitter *em, struct expr *value)
{
    const char *name = is_half_register(em, value->type)
                           ? format(em->cx, "%s_bits", half_type(em, value->lanes))
                           : use_helper(em, HELPER_TO_HALF, TYPE_I16, held_as(value->type), value->lanes);
    return format(em->cx, "%s(%s)", name, emit_expr(em, value));
}

static const char *emit_conversion(struct emitter *em, struct expr *e)
{
    struct expr *from = e->args.at[0];
    if (is_half_register(em, from->type) && e->type != TYPE_F32)
        return emit_expr(em, make_convert(em->cx, e->type, make_convert(em->cx, TYPE_F32, from)));
    if (is_half_register(em, from->type))
        return cast(em, type_of(em, e), e->lanes, emit_expr(em, from));
    if (is_half_register(em, e->type) && from->type == TYPE_F32)
        return format(em->cx, "%s_of_float(%s)", half_type(em, e->lanes), emit_expr(em, from));
    if (e->type == TYPE_F16)
        return half_value(
            em, half_bits(em, is_float(from->type) ? from : make_convert(em->cx, TYPE_F32, from)), e->lanes);
    if (is_float(from->type) && is_integer(e->type) && is_clamped_to(from, e->type))
        return cast(em, type_of(em, e), e->lanes,
                    cast(em, held_type(em, TYPE_I32, e->lanes), e->lanes, emit_expr(em, from)));
    if (is_float(from->type) && !is_float(e->type))
        return call_helper(em, HELPER_SATURATE, e, from, NULL);
    const char *value = emit_expr(em, from);
    if (from->type == TYPE_BOOL && e->lanes > 1)
        value = format(em->cx, "(-%s)", value);
    return held_as(from->type) == e->type ? value : cast(em, type_of(em, e), e->lanes, value);
}

static const char *emit_call(struct emitter *em, const char *name, struct expr *e)
{
    const char *first = emit_expr(em, e->args.at[0]);
    return e->args.count == 1 ? format(em->cx, "%s(%s)", name, first)
                              : format(em->cx, "%s(%s, %s)", name, first, emit_expr(em, e->args.at[1]));
}

static const char *emit_extreme(struct emitter *em, struct expr *e)
{
    if (is_for_gpu(em))
        return emit_call(em, gpu_extreme(em, e), e);
    bool larger = dropping_nan(e->op) == OP_MAX;
    bool keeps_nan = e->op != dropping_nan(e->op);
    /* A bare comparison gives its second operand if either is NaN. */
    for (int safe = 1; safe >= 0; safe--)
        if (is_never_nan(e->args.at[safe]))
            return call_helper(em, larger ? HELPER_LARGER : HELPER_SMALLER, e, e->args.at[safe == keeps_nan],
                               e->args.at[safe != keeps_nan]);
    enum helper of_numbers = larger ? HELPER_LARGER_NUMBER : HELPER_SMALLER_NUMBER;
    enum helper or_nan = larger ? HELPER_LARGER_OR_NAN : HELPER_SMALLER_OR_NAN;
    return call_helper(em, keeps_nan ? or_nan : of_numbers, e, e->args.at[0], e->args.at[1]);
}

static const char *emit_function(struct emitter *em, enum helper helper, struct expr *e)
{
    const char *built_in = e->op == OP_ROUND ? "rint" : opcode_info(e->op)->spelling;
    return e->type == TYPE_F32 ? call_helper(em, helper, e, e->args.at[0], NULL) : emit_call(em, built_in, e);
}

static struct expr *shift_count(struct emitter *em, const struct expr *e)
{
    int width = 8 * scalar_bytes(e->type);
    struct expr *count = make_convert(em->cx, e->type, e->args.at[1]);
    return index_in_range(count, width) ? count : make_binary_int(em->cx, OP_AND, count, width - 1);
}

/* Signed overflow is undefined in C, so what may wrap is done unsigned. */
static const char *emit_arithmetic(struct emitter *em, struct expr *e)
{
    struct context *cx = em->cx;
    bool as_unsigned = e->wraps && is_signed(e->type);
    const char *type = as_unsigned ? integer_type(em, e->type, e->lanes, false) : type_of(em, e);
    const char *operands[2] = {"", ""};
    for (int i = 0; i < e->args.count; i++) {
        operands[i] = emit_expr(em, i && is_shift(e->op) ? shift_count(em, e) : e->args.at[i]);
        if (as_unsigned)
            operands[i] = format(cx, "as_%s(%s)", type, operands[i]);
    }
    /* Two ushorts would be widened to int, whose product may overflow. */
    const char *widening = as_unsigned && e->lanes == 1 && e->type == TYPE_I16 ? "(uint)" : "";
    const char *spelling = opcode_info(e->op)->spelling;
    const char *value = narrowed(
        em, e, type,
        e->args.count == 1 ? format(cx, "(%s%s)", spelling, operands[0])
                           : format(cx, "(%s%s %s %s)", widening, operands[0], spelling, operands[1]));
    return as_unsigned ? format(cx, "as_%s(%s)", type_of(em, e), value) : value;
}

static const char *emit_division(struct emitter *em, struct expr *e)
{
    struct context *cx = em->cx;
    struct expr *a = e->args.at[0];
    struct expr *b = e->args.at[1];
    if (needs_correction(em, e))
        return call_helper(em, HELPER_QUOTIENT, e, a, b);
    if (is_for_gpu(em) && e->type == TYPE_I32 && e->lanes == 1 && a->range.lo >= 0 && b->kind == EXPR_CONST &&
        b->value.i > 0)
        return gpu_division(em, e, emit_expr(em, a));
    if (is_float(e->type) || (a->range.lo >= 0 && b->range.lo > 0))
        return emit_arithmetic(em, e);
    if (b->kind == EXPR_CONST && b->value.i > 0 && !(b->value.i & (b->value.i - 1)))
        return emit_expr(em, e->op == OP_MOD
                                 ? make_binary_int(cx, OP_AND, a, b->value.i - 1)
                                 : make_binary_int(cx, OP_SHR, a, __builtin_ctzll((uint64_t)b->value.i)));
    return call_helper(em, e->op == OP_DIV ? HELPER_FLOOR_DIV : HELPER_FLOOR_MOD, e, a, b);
}

/* Clang builds a vector from shorter ones by shuffles with undefined lanes, which crash Oclgrind's check for
 * uninitialised values. So off a CPU this function joins them lane by lane. */
static const char *use_joiner(struct emitter *em, const struct expr *e)
{
    struct text name = {em->cx};
    struct text params = {em->cx};
    struct text lanes = {em->cx};
    text_printf(&name, "join_%s", type_of(em, e));
    for (int i = 0; i < e->args.count; i++) {
        const struct expr *part = e->args.at[i];
        text_printf(&name, "_%d", part->lanes);
        text_printf(&params, "%s%s p%d", i ? ", " : "", type_of(em, part), i);
        for (int lane = 0; lane < part->lanes; lane++)
            text_printf(&lanes, "%sp%d%s", lanes.size ? ", " : "", i,
                        part->lanes > 1 ? format(em->cx, ".s%x", lane) : "");
    }
    struct text *out = &em->helpers;
    if (is_new_helper(em, name.bytes)) {
        text_line(out, 0, "#if defined(__x86_64__) || defined(__aarch64__)");
        text_line(out, 0, "#define %s (%s)", name.bytes, type_of(em, e));
        text_line(out, 0, "#else");
        text_line(out, 0, "static inline %s %s(%s) { return (%s)(%s); }", type_of(em, e), name.bytes,
                  params.bytes, type_of(em, e), lanes.bytes);
        text_line(out, 0, "#endif\n");
    }
    return name.bytes;
}

static bool joins_vectors(const struct expr *e)
{
    EACH (expr, part, e->args)
        if (part->lanes > 1 || is_op(part, OP_SWIZZLE))
            return is_op(e, OP_CONCAT);
    return false;
}

static const char *emit_vector(struct emitter *em, struct expr *e)
{
    struct text text = {em->cx};
    text_printf(&text, "(%s(", joins_vectors(e) ? use_joiner(em, e) : format(em->cx, "(%s)", type_of(em, e)));
    for (int i = 0; i < e->args.count; i++) {
        bool negated = e->type == TYPE_BOOL && e->args.at[i]->lanes == 1;
        text_printf(&text, "%s%s%s", i ? ", " : "", negated ? "-" : "", emit_expr(em, e->args.at[i]));
    }
    text_printf(&text, "))");
    return text.bytes;
}

static const char *emit_swizzle(struct emitter *em, struct expr *e)
{
    struct text text = {em->cx};
    text_printf(&text, "(%s%s.s", e->type == TYPE_BOOL && e->lanes == 1 ? "-" : "",
                emit_expr(em, e->args.at[0]));
    for (int lane = 0; lane < e->lanes; lane++)
        text_printf(&text, "%x", swizzle_source(e, lane));
    text_printf(&text, ")");
    return text.bytes;
}

static const char *emit_select(struct emitter *em, struct expr *e)
{
    struct context *cx = em->cx;
    /* A mask is as wide as the lanes that it chooses, and the width of a half register is the device's. */
    if (is_half_register(em, e->type) && e->args.at[0]->lanes > 1)
        return emit_expr(
            em, make_convert(cx, TYPE_F16,
                             make_select(cx, e->args.at[0], make_convert(cx, TYPE_F32, e->args.at[1]),
                                         make_convert(cx, TYPE_F32, e->args.at[2]))));
    const char *condition = emit_mask(em, e->args.at[0], e->type);
    const char *yes = emit_expr(em, e->args.at[1]);
    if (is_for_gpu(em) && e->args.at[0]->lanes > 1)
        return format(cx, "select(%s, %s, %s)", emit_expr(em, e->args.at[2]), yes, condition);
    return narrowed(em, e, type_of(em, e),
                    format(em->cx, "(%s ? %s : %s)", condition, yes, emit_expr(em, e->args.at[2])));
}

static const char *emit_word(struct emitter *em, struct expr *e)
{
    struct context *cx = em->cx;
    int bits = 32 / e->args.count;
    struct expr *word = make_broadcast(cx, make_int(cx, TYPE_U32, 0), e->lanes);
    for (int i = 0; i < e->args.count; i++) {
        struct expr *part =
            make_binary_int(cx, OP_AND, make_convert(cx, TYPE_U32, e->args.at[i]), (1 << bits) - 1);
        word = make_binary(cx, OP_OR, word, make_binary_int(cx, OP_SHL, part, (int64_t)i * bits));
    }
    return emit_expr(em, make_bitcast(cx, TYPE_I32, word));
}

static const char *emit_dot(struct emitter *em, struct expr *e)
{
    const char *name = use_dot_helper(em, (enum dot_kind)e->value.i, e->lanes);
    const char *sum = emit_expr(em, e->args.at[0]);
    const char *first = emit_expr(em, e->args.at[1]);
    return format(em->cx, "%s(%s, %s, %s)", name, sum, first, emit_expr(em, e->args.at[2]));
}

static const char *emit_applied(struct emitter *em, struct expr *e)
{
    if (is_comparison(e->op))
        return emit_mask(em, e, TYPE_BOOL);
    switch (e->op) {
    case OP_DIV:
    case OP_MOD: return emit_division(em, e);
    case OP_MIN:
    case OP_MAX:
    case OP_MINIMUM:
    case OP_MAXIMUM: return emit_extreme(em, e);
    case OP_SQRT:
        return needs_correction(em, e) ? call_helper(em, HELPER_ROOT, e, e->args.at[0], NULL)
                                       : emit_call(em, "sqrt", e);
    case OP_EXP: return emit_function(em, HELPER_EXP, e);
    case OP_TANH: return emit_function(em, HELPER_TANH, e);
    case OP_ERF: return emit_function(em, HELPER_ERF, e);
    case OP_SIN: return emit_function(em, HELPER_SIN, e);
    case OP_COS: return emit_function(em, HELPER_COS, e);
    case OP_ABS:
        return is_float(e->type) ? emit_call(em, "fabs", e)
                                 : format(em->cx, "as_%s(%s)", type_of(em, e), emit_call(em, "abs", e));
    case OP_ROUND: return emit_function(em, HELPER_ROUND, e);
    case OP_CONVERT: return emit_conversion(em, e);
    case OP_SELECT: return emit_select(em, e);
    case OP_BITCAST: return emit_call(em, format(em->cx, "as_%s", type_of(em, e)), e);
    case OP_BROADCAST:
    case OP_CONCAT: return emit_vector(em, e);
    case OP_SWIZZLE: return emit_swizzle(em, e);
    case OP_WORD: return emit_word(em, e);
    case OP_DOT_WORDS: return emit_dot(em, e);
    default:
        return opcode_info(e->op)->notation == NOTATION_CALL ? emit_call(em, opcode_info(e->op)->spelling, e)
                                                             : emit_arithmetic(em, e);
    }
}

const char *emit_address(struct emitter *em, const struct var *array, struct expr *offset)
{
    return address_of(em, array, offset, emit_expr(em, written_part(em, array, offset)));
}

/* A guard that chooses between two addresses takes no branch. A stream's has chosen already. */
static const char *emit_load(struct emitter *em, struct expr *e)
{
    const char *walked = walked_address(em, e);
    const char *address = table_get(&em->links, e);
    address = address ? address : walked ? walked : emit_address(em, e->var, e->args.at[LOAD_OFFSET]);
    if (walked || e->args.count == 1)
        return load_from(em, e, address);
    const char *guard = emit_expr(em, e->args.at[LOAD_GUARD]);
    struct expr *padding = e->args.at[LOAD_FALLBACK];
    if (has_loadable_padding(em, e))
        return load_from(em, e,
                         format(em->cx, "(%s ? %s : %s)", guard, address,
                                emit_address(em, padding->var, padding->args.at[LOAD_OFFSET])));
    const char *value = load_from(em, e, address);
    return narrowed(em, e, type_of(em, e),
                    format(em->cx, "(%s ? %s : %s)", guard, value, emit_expr(em, padding)));
}

const char *emit_expr(struct emitter *em, struct expr *e)
{
    switch (e->kind) {
    case EXPR_CONST: return emit_const(em, e);
    case EXPR_VAR: return var_name(em, e->var);
    case EXPR_LOAD: return emit_load(em, e);
    case EXPR_APPLY: return emit_applied(em, e);
    case EXPR_READ: break;
    }
    fail(em->cx, FAULT_BUG, "internal error: a read of '%s' reached the OpenCL writer", e->var->name);
}
