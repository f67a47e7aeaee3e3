/* Expressions in OpenCL C. The intervals say when C's own operators already mean what the language does. */
#include "codegen/emitter.h"

#include "codegen/opencl_dot.h"
#include "codegen/opencl_gpu.h"
#include "ir/linear.h"

#include <inttypes.h>
#include <math.h>

const char *lane_suffix(struct emitter *em, int lanes)
{
    return lanes > 1 ? format(em->cx, "%d", lanes) : "";
}

const char *element_type(struct emitter *em, enum scalar type)
{
    static const char *const names[] = {"uchar", "char", "uchar", "short", "int",
                                        "uint",  "long", "half",  "float", "double"};
    em->uses_f64 = em->uses_f64 || type == TYPE_F64;
    return names[type];
}

static enum scalar held_as(enum scalar type)
{
    return type == TYPE_BOOL ? TYPE_I32 : type == TYPE_F16 ? TYPE_F32 : type;
}

static bool is_half_register(const struct emitter *em, enum scalar type)
{
    return type == TYPE_F16 && em->kernel->has_half_registers;
}

const char *register_type(struct emitter *em, enum scalar type, int lanes)
{
    if (is_half_register(em, type))
        return half_type(em, lanes);
    return format(em->cx, "%s%s", element_type(em, held_as(type)), lane_suffix(em, lanes));
}

const char *integer_type(struct emitter *em, enum scalar type, int lanes, bool with_sign)
{
    static const char *const by_bytes[] = {[1] = "char", [2] = "short", [4] = "int", [8] = "long"};
    return format(em->cx, "%s%s%s", with_sign ? "" : "u", by_bytes[scalar_bytes(held_as(type))],
                  lane_suffix(em, lanes));
}

static const char *type_of(struct emitter *em, const struct expr *e)
{
    return register_type(em, e->type, e->lanes);
}

static const char *float_literal(struct emitter *em, enum scalar type, double value)
{
    if (!isfinite(value))
        return format(em->cx, "((%s)%s)", register_type(em, type, 1),
                      isnan(value) ? "NAN"
                      : value < 0  ? "-INFINITY"
                                   : "INFINITY");
    return format(em->cx, signbit(value) ? "(%s%s)" : "%s%s", float_text(em->cx, type, value),
                  type == TYPE_F64 ? "" : "f");
}

static const char *integer_literal(struct emitter *em, enum scalar type, int64_t value)
{
    if (scalar_bytes(held_as(type)) < 4)
        return format(em->cx, "((%s)%" PRId64 ")", element_type(em, type), value);
    const char *suffix = type == TYPE_I64 ? "L" : type == TYPE_U32 ? "u" : "";
    if (value < 0 && value == scalar_range(type).lo)
        return format(em->cx, "(%" PRId64 "%s - 1)", value + 1, suffix);
    return format(em->cx, value < 0 ? "(%" PRId64 "%s)" : "%" PRId64 "%s", value, suffix);
}

static const char *emit_const(struct emitter *em, const struct expr *e)
{
    const char *type = type_of(em, e);
    int64_t integer = e->type == TYPE_BOOL && e->lanes > 1 ? -e->value.i : e->value.i;
    const char *scalar =
        is_float(e->type) ? float_literal(em, e->type, e->value.f) : integer_literal(em, e->type, integer);
    if (is_half_register(em, e->type))
        scalar = format(em->cx, "((%s)%s)", half_type(em, 1), scalar);
    return e->lanes == 1 ? scalar : format(em->cx, "((%s)(%s))", type, scalar);
}

static const char *space_of(const struct var *array)
{
    static const char *const spaces[] = {"global", "local", "private"};
    return spaces[array->memory];
}

/* The constant stands apart, so that neighbouring accesses share one address register. */
static const char *address_of(struct emitter *em, const struct var *array, struct expr *offset)
{
    int64_t constant;
    struct expr *base = split_constant(em->cx, offset, &constant);
    struct text text = {em->cx};
    if (array->type == TYPE_F16)
        text_printf(&text, "(%s short *)", space_of(array));
    text_printf(&text, "%s", var_name(em, array));
    /* A pointer must not pass the end of a local or private array on its way. */
    if (constant < 0 && array->memory != MEMORY_GLOBAL)
        return format(em->cx, "%s + (%s - %" PRId64 ")", text.bytes, emit_expr(em, base), -constant);
    if (!is_value(base, 0))
        text_printf(&text, " + %s", emit_expr(em, base));
    if (constant)
        text_printf(&text, " %c %" PRId64, constant < 0 ? '-' : '+', constant < 0 ? -constant : constant);
    return text.bytes;
}

/* On a CPU, `vloadN` and `vstoreN` go element by element, which is slow to build and for bytes to run. So
 * there a vector is accessed through a pointer type that promises no alignment. Returns the macro's name. */
static const char *vector_access(struct emitter *em, const char *verb, const struct var *array,
                                 enum scalar type, int lanes)
{
    const char *vector = format(em->cx, "%s%d", element_type(em, type == TYPE_F16 ? TYPE_I16 : type), lanes);
    const char *name = format(em->cx, "%s_%s", space_of(array), vector);
    struct text *out = &em->helpers;
    if (table_visit(&em->defined_helpers, name)) {
        text_line(out, 0, "#if defined(__x86_64__) || defined(__aarch64__)");
        text_line(out, 0, "typedef %s __attribute__((aligned(1))) unaligned_%s;", vector, name);
        text_line(out, 0, "#define vload_%s(at) (*(const %s unaligned_%s *)(at))", name, space_of(array),
                  name);
        text_line(out, 0, "#define vstore_%s(value, at) (*(%s unaligned_%s *)(at) = (value))", name,
                  space_of(array), name);
        text_line(out, 0, "#else");
        text_line(out, 0, "#define vload_%s(at) vload%d(0, at)", name, lanes);
        text_line(out, 0, "#define vstore_%s(value, at) vstore%d(value, 0, at)", name, lanes);
        text_line(out, 0, "#endif\n");
    }
    return format(em->cx, "%s_%s", verb, name);
}

static const char *load_elements(struct emitter *em, const struct var *array, enum scalar type, int lanes,
                                 const char *address)
{
    return format(em->cx, "%s(%s%s)", lanes > 1 ? vector_access(em, "vload", array, type, lanes) : "(*",
                  address, lanes > 1 ? "" : ")");
}

/* Words need not be aligned. More than 16 bytes of them come only from packed arrays, which are. */
static const char *load_words(struct emitter *em, const struct expr *e, const char *address)
{
    int elements = e->lanes * scalar_bytes(e->type) / scalar_bytes(e->var->type);
    if (elements <= MAX_LANES)
        return format(em->cx, "as_%s(%s)", type_of(em, e),
                      load_elements(em, e->var, e->var->type, elements, address));
    return load_elements(em, e->var, e->type, e->lanes,
                         format(em->cx, "(const %s int *)(%s)", space_of(e->var), address));
}

/* C widens a narrow scalar to int, and leaves a vector as it is. */
static const char *narrowed(struct emitter *em, const struct expr *e, const char *type, const char *value)
{
    return e->lanes == 1 && scalar_bytes(held_as(e->type)) < 4 ? format(em->cx, "((%s)%s)", type, value)
                                                               : value;
}

static const char *half_bits(struct emitter *em, struct expr *value)
{
    const char *name = is_half_register(em, value->type)
                           ? format(em->cx, "%s_bits", half_type(em, value->lanes))
                           : use_helper(em, HELPER_TO_HALF, TYPE_I16, held_as(value->type), value->lanes);
    return format(em->cx, "%s(%s)", name, emit_expr(em, value));
}

static const char *half_value(struct emitter *em, const char *bits, int lanes)
{
    if (is_half_register(em, TYPE_F16))
        return format(em->cx, "%s_of_bits(%s)", half_type(em, lanes), bits);
    return format(em->cx, "%s(%s)", use_helper(em, HELPER_FROM_HALF, TYPE_F32, TYPE_I16, lanes), bits);
}

static const char *loaded_value(struct emitter *em, const struct expr *load, const char *found)
{
    if (load->type == TYPE_BOOL)
        return format(em->cx, "convert_int%s(%s != (uchar)0)", lane_suffix(em, load->lanes), found);
    return load->type == TYPE_F16 ? half_value(em, found, load->lanes) : found;
}

static const char *load_from_memory(struct emitter *em, const struct expr *e)
{
    if (is_gpu_buffer(em, e->var))
        return load_at(em, e, byte_address(em, e->var, e->args.at[LOAD_OFFSET]));
    const char *address = address_of(em, e->var, e->args.at[LOAD_OFFSET]);
    return e->type == e->var->type ? load_elements(em, e->var, e->type, e->lanes, address)
                                   : load_words(em, e, address);
}

static const char *emit_load(struct emitter *em, struct expr *e)
{
    const char *walked = walked_address(em, e);
    if (walked)
        return loaded_value(em, e, load_at(em, e, walked));
    const char *value = loaded_value(em, e, load_from_memory(em, e));
    if (e->args.count == 1)
        return value;
    const char *guard = emit_expr(em, e->args.at[LOAD_GUARD]);
    return narrowed(em, e, type_of(em, e),
                    format(em->cx, "(%s ? %s : %s)", guard, value, emit_expr(em, e->args.at[LOAD_FALLBACK])));
}

const char *emit_store(struct emitter *em, const struct var *array, struct expr *offset, struct expr *value)
{
    struct context *cx = em->cx;
    const char *address = address_of(em, array, offset);
    /* Storing a half rounds it anyway. */
    if (array->type == TYPE_F16 && is_op(value, OP_CONVERT) && is_float(value->args.at[0]->type))
        value = value->args.at[0];
    const char *stored =
        array->type == TYPE_F16
            ? half_bits(em, value)
            : emit_expr(em, array->type == TYPE_BOOL ? make_convert(cx, TYPE_U8, value) : value);
    if (is_gpu_buffer(em, array))
        return store_vector(em, array, offset, value->lanes, stored);
    if (value->lanes == 1)
        return format(cx, "*(%s) = %s", address, stored);
    return format(cx, "%s(%s, %s)", vector_access(em, "vstore", array, array->type, value->lanes), stored,
                  address);
}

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
    if (is_float(from->type) && !is_float(e->type))
        return call_helper(em, HELPER_SATURATE, e, from, NULL);
    const char *value = emit_expr(em, from);
    if (from->type == TYPE_BOOL && e->lanes > 1)
        value = format(em->cx, "(-%s)", value);
    return held_as(from->type) == e->type ? value : cast(em, type_of(em, e), e->lanes, value);
}

static bool is_never_nan(const struct expr *e)
{
    if (!is_float(e->type) || e->kind == EXPR_CONST)
        return !is_float(e->type) || !isnan(e->value.f);
    if (is_op(e, OP_MIN) || is_op(e, OP_MAX))
        return is_never_nan(e->args.at[0]) || is_never_nan(e->args.at[1]);
    if (is_op(e, OP_CONVERT) || is_op(e, OP_BROADCAST))
        return is_never_nan(e->args.at[0]);
    return e->kind == EXPR_VAR && e->var->never_nan;
}

static const char *emit_call(struct emitter *em, const char *name, struct expr *e)
{
    const char *first = emit_expr(em, e->args.at[0]);
    return e->args.count == 1 ? format(em->cx, "%s(%s)", name, first)
                              : format(em->cx, "%s(%s, %s)", name, first, emit_expr(em, e->args.at[1]));
}

static const char *emit_extreme(struct emitter *em, struct expr *e)
{
    for (int safe = 1; safe >= 0; safe--)
        if (is_never_nan(e->args.at[safe]))
            return call_helper(em, e->op == OP_MAX ? HELPER_LARGER : HELPER_SMALLER, e, e->args.at[!safe],
                               e->args.at[safe]);
    return call_helper(em, e->op == OP_MAX ? HELPER_LARGER_NUMBER : HELPER_SMALLER_NUMBER, e, e->args.at[0],
                       e->args.at[1]);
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
    if (table_visit(&em->defined_helpers, format(em->cx, "%s", name.bytes))) {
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
    case OP_MAX: return emit_extreme(em, e);
    case OP_ABS:
        return is_float(e->type) ? emit_call(em, "fabs", e)
                                 : format(em->cx, "as_%s(%s)", type_of(em, e), emit_call(em, "abs", e));
    case OP_ROUND: return emit_call(em, "rint", e);
    case OP_CONVERT: return emit_conversion(em, e);
    case OP_SELECT: return emit_select(em, e);
    case OP_BITCAST: return emit_call(em, format(em->cx, "as_%s", type_of(em, e)), e);
    case OP_BROADCAST:
    case OP_CONCAT: return emit_vector(em, e);
    case OP_SWIZZLE: return emit_swizzle(em, e);
    case OP_WORD: return emit_word(em, e);
    case OP_DOT: return emit_dot(em, e);
    default:
        return opcode_info(e->op)->notation == NOTATION_CALL ? emit_call(em, opcode_info(e->op)->spelling, e)
                                                             : emit_arithmetic(em, e);
    }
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
