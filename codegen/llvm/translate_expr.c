#include "codegen/llvm/translate.h"

#include "ir/text.h"

#include <math.h>
#include <string.h>

/* LLVM's own half type would need conversion routines that not every C library has. */
static double widen_half(int32_t bits)
{
    return half_to_double((uint16_t)bits);
}

static int32_t narrow_to_half(double value)
{
    return half_from_double(value);
}

#define HOST(name, function)                     \
    {                                            \
        "host_" name, (void (*)(void))(function) \
    }
const struct host_function host_functions[] = {
    HOST("widen_half", widen_half),
    HOST("narrow_to_half", narrow_to_half),
    HOST("floor", floor),
    HOST("round", nearbyint),
    HOST("sqrt", sqrt),
    HOST("exp", exp),
    HOST("log", log),
    HOST("pow", pow),
    HOST("fmod", fmod),
    HOST("tanh", tanh),
    HOST("erf", erf),
    HOST("sin", sin),
    HOST("cos", cos),
    {NULL, NULL},
};

LLVMTypeRef value_type(const struct translator *t, enum scalar type)
{
    if (is_float(type))
        return type == TYPE_F64 ? LLVMDoubleTypeInContext(t->context) : LLVMFloatTypeInContext(t->context);
    return LLVMIntTypeInContext(t->context, type == TYPE_BOOL ? 1 : 8 * (unsigned)scalar_bytes(type));
}

static LLVMTypeRef memory_type(const struct translator *t, enum scalar type)
{
    return value_type(t, type == TYPE_BOOL ? TYPE_U8 : type == TYPE_F16 ? TYPE_I16 : type);
}

static LLVMValueRef integer(const struct translator *t, enum scalar type, int64_t value)
{
    return LLVMConstInt(value_type(t, type), (unsigned long long)value, is_signed(type));
}

LLVMValueRef offset_constant(const struct translator *t, int64_t value)
{
    return integer(t, TYPE_I64, value);
}

static LLVMValueRef call(struct translator *t, const char *name, enum scalar result, LLVMValueRef *args,
                         int count)
{
    LLVMTypeRef types[] = {LLVMTypeOf(args[0]), LLVMTypeOf(args[count - 1])};
    LLVMTypeRef type = LLVMFunctionType(value_type(t, result), types, (unsigned)count, false);
    LLVMValueRef function = LLVMGetNamedFunction(t->module, name);
    if (!function)
        function = LLVMAddFunction(t->module, name, type);
    return LLVMBuildCall2(t->builder, type, function, args, (unsigned)count, "");
}

static LLVMValueRef cast_float(struct translator *t, enum scalar type, LLVMValueRef value)
{
    return LLVMBuildFPCast(t->builder, value, value_type(t, type), "");
}

static LLVMValueRef half_bits(struct translator *t, LLVMValueRef value)
{
    return call(t, "host_narrow_to_half", TYPE_I32, &(LLVMValueRef){cast_float(t, TYPE_F64, value)}, 1);
}

static LLVMValueRef half_value(struct translator *t, LLVMValueRef bits)
{
    return cast_float(t, TYPE_F32, call(t, "host_widen_half", TYPE_F64, &bits, 1));
}

static const char *float_suffix(enum scalar type)
{
    return type == TYPE_F64 ? "f64" : "f32";
}

LLVMValueRef translate_conversion(struct translator *t, enum scalar to, enum scalar from, LLVMValueRef value)
{
    LLVMBuilderRef b = t->builder;
    if (to == from)
        return value;
    if (to == TYPE_F16)
        return half_value(t, half_bits(t, translate_conversion(t, TYPE_F64, from, value)));
    if (is_float(to) && is_float(from))
        return cast_float(t, to, value);
    if (is_float(to))
        return (is_signed(from) ? LLVMBuildSIToFP : LLVMBuildUIToFP)(b, value, value_type(t, to), "");
    if (!is_float(from))
        return LLVMBuildIntCast2(b, value, value_type(t, to), is_signed(from), "");
    const char *saturating = format(t->cx, "llvm.fpto%ci.sat.i%d.%s", is_signed(to) ? 's' : 'u',
                                    8 * scalar_bytes(to), float_suffix(from));
    return call(t, saturating, to, &value, 1);
}

static LLVMValueRef element_address(struct translator *t, struct var *array, LLVMValueRef offset)
{
    LLVMTypeRef element = memory_type(t, array->type);
    LLVMValueRef start = table_get(&t->addresses, array);
    if (!start) {
        if (!table_number(&t->slot_of, array)) {
            PUSH(t->cx, t->slots, array);
            table_add(&t->slot_of, array, t->slots.count);
        }
        LLVMTypeRef bytes = LLVMPointerType(value_type(t, TYPE_U8), 0);
        LLVMValueRef slot = offset_constant(t, table_number(&t->slot_of, array) - 1);
        LLVMValueRef entry = LLVMBuildGEP2(t->prologue, bytes, LLVMGetParam(t->function, 0), &slot, 1, "");
        start = LLVMBuildBitCast(t->prologue, LLVMBuildLoad2(t->prologue, bytes, entry, ""),
                                 LLVMPointerType(element, 0), identifier_from(t->cx, array->name));
        table_put(&t->addresses, array, start);
    }
    return LLVMBuildGEP2(t->builder, element, start, &offset, 1, "");
}

LLVMValueRef load_element(struct translator *t, struct var *array, LLVMValueRef offset)
{
    LLVMValueRef stored =
        LLVMBuildLoad2(t->builder, memory_type(t, array->type), element_address(t, array, offset), "");
    LLVMSetAlignment(stored, 1);
    if (array->type == TYPE_BOOL)
        return LLVMBuildIsNotNull(t->builder, stored, "");
    return array->type == TYPE_F16 ? half_value(t, translate_conversion(t, TYPE_I32, TYPE_I16, stored))
                                   : stored;
}

void store_element(struct translator *t, struct var *array, LLVMValueRef offset, LLVMValueRef value)
{
    if (array->type == TYPE_BOOL)
        value = translate_conversion(t, TYPE_U8, TYPE_BOOL, value);
    if (array->type == TYPE_F16)
        value = translate_conversion(t, TYPE_I16, TYPE_I32, half_bits(t, value));
    LLVMSetAlignment(LLVMBuildStore(t->builder, value, element_address(t, array, offset)), 1);
}

LLVMValueRef translate_offset(struct translator *t, struct shape shape, const LLVMValueRef *indices,
                              LLVMValueRef *inside)
{
    LLVMBuilderRef b = t->builder;
    LLVMValueRef offset = offset_constant(t, 0);
    *inside = integer(t, TYPE_BOOL, 1);
    for (int d = 0; d < shape.count; d++) {
        LLVMValueRef index = translate_conversion(t, TYPE_I64, TYPE_I32, indices[d]);
        LLVMValueRef extent = offset_constant(t, shape.at[d]);
        offset = LLVMBuildAdd(b, LLVMBuildMul(b, offset, extent, ""), index, "");
        *inside = LLVMBuildAnd(b, *inside, LLVMBuildICmp(b, LLVMIntULT, index, extent, ""), "");
    }
    return offset;
}

static LLVMValueRef translate_read(struct translator *t, const struct expr *e, const LLVMValueRef *args)
{
    LLVMValueRef inside;
    LLVMValueRef offset = translate_offset(t, e->var->shape, args, &inside);
    if (!read_fallback(e))
        return load_element(t, e->var, offset);
    LLVMValueRef element =
        load_element(t, e->var, LLVMBuildSelect(t->builder, inside, offset, offset_constant(t, 0), ""));
    return LLVMBuildSelect(t->builder, inside, element, args[e->args.count - 1], "");
}

static LLVMValueRef compare(struct translator *t, enum opcode op, enum scalar type, LLVMValueRef x,
                            LLVMValueRef y)
{
    static const struct {
        LLVMRealPredicate real;
        LLVMIntPredicate with_sign;
        LLVMIntPredicate without_sign;
    } predicates[] = {
        [OP_LT] = {LLVMRealOLT, LLVMIntSLT, LLVMIntULT}, [OP_LE] = {LLVMRealOLE, LLVMIntSLE, LLVMIntULE},
        [OP_GT] = {LLVMRealOGT, LLVMIntSGT, LLVMIntUGT}, [OP_GE] = {LLVMRealOGE, LLVMIntSGE, LLVMIntUGE},
        [OP_EQ] = {LLVMRealOEQ, LLVMIntEQ, LLVMIntEQ},   [OP_NE] = {LLVMRealUNE, LLVMIntNE, LLVMIntNE},
    };
    if (is_float(type))
        return LLVMBuildFCmp(t->builder, predicates[op].real, x, y, "");
    return LLVMBuildICmp(t->builder, is_signed(type) ? predicates[op].with_sign : predicates[op].without_sign,
                         x, y, "");
}

/* In 64 bits, where every type is signed. The divisors 0 and -1 could trap, so they multiply instead. */
static LLVMValueRef divide(struct translator *t, enum opcode op, enum scalar type, const LLVMValueRef *args)
{
    LLVMBuilderRef b = t->builder;
    LLVMValueRef zero = offset_constant(t, 0);
    LLVMValueRef one = offset_constant(t, 1);
    LLVMValueRef x = translate_conversion(t, TYPE_I64, type, args[0]);
    LLVMValueRef y = translate_conversion(t, TYPE_I64, type, args[1]);
    LLVMValueRef special = LLVMBuildICmp(b, LLVMIntULE, LLVMBuildAdd(b, y, one, ""), one, "");
    LLVMValueRef divisor = LLVMBuildSelect(b, special, one, y, "");
    LLVMValueRef rest = LLVMBuildSRem(b, x, divisor, "");
    LLVMValueRef rounded_up =
        LLVMBuildAnd(b, LLVMBuildIsNotNull(b, rest, ""),
                     LLVMBuildICmp(b, LLVMIntSLT, LLVMBuildXor(b, rest, y, ""), zero, ""), "");
    if (op == OP_MOD)
        return translate_conversion(t, type, TYPE_I64,
                                    LLVMBuildAdd(b, rest, LLVMBuildSelect(b, rounded_up, y, zero, ""), ""));
    LLVMValueRef quotient =
        LLVMBuildSub(b, LLVMBuildSDiv(b, x, divisor, ""), LLVMBuildSelect(b, rounded_up, one, zero, ""), "");
    return translate_conversion(t, type, TYPE_I64,
                                LLVMBuildSelect(b, special, LLVMBuildMul(b, x, y, ""), quotient, ""));
}

static LLVMValueRef shift(struct translator *t, const struct expr *e, const LLVMValueRef *args)
{
    LLVMValueRef count =
        LLVMBuildAnd(t->builder, translate_conversion(t, e->type, e->args.at[1]->type, args[1]),
                     integer(t, e->type, 8 * scalar_bytes(e->type) - 1), "");
    LLVMOpcode opcode = e->op == OP_SHL ? LLVMShl : is_signed(e->type) ? LLVMAShr : LLVMLShr;
    return LLVMBuildBinOp(t->builder, opcode, args[0], count, "");
}

static LLVMValueRef apply_to_integers(struct translator *t, const struct expr *e, const LLVMValueRef *args)
{
    LLVMBuilderRef b = t->builder;
    LLVMValueRef x = args[0];
    LLVMValueRef y = args[e->args.count - 1];
    switch (e->op) {
    case OP_NEG: return LLVMBuildNeg(b, x, "");
    case OP_NOT:
    case OP_INVERT: return LLVMBuildNot(b, x, "");
    case OP_MUL: return LLVMBuildMul(b, x, y, "");
    case OP_ADD: return LLVMBuildAdd(b, x, y, "");
    case OP_SUB: return LLVMBuildSub(b, x, y, "");
    case OP_AND: return LLVMBuildAnd(b, x, y, "");
    case OP_XOR: return LLVMBuildXor(b, x, y, "");
    case OP_OR: return LLVMBuildOr(b, x, y, "");
    case OP_DIV:
    case OP_MOD: return divide(t, e->op, e->type, args);
    case OP_SHL:
    case OP_SHR: return shift(t, e, args);
    case OP_MIN: return LLVMBuildSelect(b, compare(t, OP_LT, e->type, x, y), x, y, "");
    case OP_MAX: return LLVMBuildSelect(b, compare(t, OP_GT, e->type, x, y), x, y, "");
    case OP_ABS:
        return LLVMBuildSelect(b, compare(t, OP_LT, e->type, x, integer(t, e->type, 0)),
                               LLVMBuildNeg(b, x, ""), x, "");
    default:
        fail(t->cx, FAULT_BUG, "internal error: the reference cannot apply '%s'",
             opcode_info(e->op)->spelling);
    }
}

static LLVMValueRef apply_to_floats(struct translator *t, const struct expr *e, LLVMValueRef *args)
{
    LLVMBuilderRef b = t->builder;
    const char *name = opcode_info(e->op)->spelling;
    switch (e->op) {
    case OP_NEG: return LLVMBuildFNeg(b, args[0], "");
    case OP_MUL: return LLVMBuildFMul(b, args[0], args[1], "");
    case OP_DIV: return LLVMBuildFDiv(b, args[0], args[1], "");
    case OP_ADD: return LLVMBuildFAdd(b, args[0], args[1], "");
    case OP_SUB: return LLVMBuildFSub(b, args[0], args[1], "");
    case OP_ABS: return call(t, format(t->cx, "llvm.fabs.%s", float_suffix(e->type)), e->type, args, 1);
    case OP_MIN:
    case OP_MAX:
    case OP_MINIMUM:
    case OP_MAXIMUM: {
        LLVMValueRef deciding = args[e->op == dropping_nan(e->op)]; /* the first wins if this one is NaN */
        LLVMValueRef wins = LLVMBuildOr(
            b, compare(t, dropping_nan(e->op) == OP_MIN ? OP_LT : OP_GT, e->type, args[0], args[1]),
            compare(t, OP_NE, e->type, deciding, deciding), "");
        return LLVMBuildSelect(b, wins, args[0], args[1], "");
    }
    default:
        for (int i = 0; i < e->args.count; i++)
            args[i] = cast_float(t, TYPE_F64, args[i]);
        return cast_float(t, e->type, call(t, format(t->cx, "host_%s", name), TYPE_F64, args, e->args.count));
    }
}

static LLVMValueRef translate_node(struct translator *t, const struct expr *e, LLVMValueRef *args)
{
    if (e->kind == EXPR_CONST)
        return is_float(e->type) ? LLVMConstReal(value_type(t, e->type), e->value.f)
                                 : integer(t, e->type, e->value.i);
    if (e->kind == EXPR_VAR)
        return table_get(&t->scalars, e->var);
    if (e->kind == EXPR_READ)
        return translate_read(t, e, args);
    if (e->op == OP_SELECT)
        return LLVMBuildSelect(t->builder, args[0], args[1], args[2], "");
    if (e->op == OP_CONVERT)
        return translate_conversion(t, e->type, e->args.at[0]->type, args[0]);
    if (e->op == OP_DOT) {
        LLVMValueRef a = translate_conversion(t, e->type, e->args.at[0]->type, args[0]);
        return LLVMBuildMul(t->builder, a, translate_conversion(t, e->type, e->args.at[1]->type, args[1]),
                            "");
    }
    if (is_comparison(e->op))
        return compare(t, e->op, e->args.at[0]->type, args[0], args[1]);
    return is_float(e->type) ? apply_to_floats(t, e, args) : apply_to_integers(t, e, args);
}

static LLVMValueRef *values_of(const struct table *values, struct exprs exprs)
{
    LLVMValueRef *found = NEW_ARRAY(values->cx, LLVMValueRef, exprs.count);
    for (int i = 0; i < exprs.count; i++)
        found[i] = table_get(values, exprs.at[i]);
    return found;
}

LLVMValueRef *translate_exprs(struct translator *t, struct exprs exprs)
{
    struct table values = {t->cx};
    struct exprs nodes = expr_nodes(t->cx, exprs);
    EACH (expr, e, nodes)
        table_put(&values, e, translate_node(t, e, values_of(&values, e->args)));
    return values_of(&values, exprs);
}
