/* Expressions: variables, addresses and loads. `share-values` has left them trees. */
#include "codegen/native/llvm/expr.h"

#include "codegen/native/llvm/arithmetic.h"
#include "codegen/native/llvm/conversions.h"
#include "ir/linear.h"

static bool is_exact_index(const struct expr *e)
{
    return e->type == TYPE_I32 && e->lanes == 1 && !e->wraps &&
           (is_op(e, OP_ADD) || is_op(e, OP_SUB) || is_op(e, OP_MUL));
}

LLVMValueRef translate_index(struct translator *t, struct expr *e)
{
    struct builder *b = t->b;
    if (e->kind == EXPR_VAR && table_get(&t->indices, e->var))
        return table_get(&t->indices, e->var);
    if (!is_exact_index(e))
        return LLVMBuildIntCast2(b->ir, translate(t, e), size_type(b), e->range.lo < 0, "");
    LLVMValueRef x = translate_index(t, e->args.at[0]);
    LLVMValueRef y = translate_index(t, e->args.at[1]);
    return (e->op == OP_ADD   ? LLVMBuildNSWAdd
            : e->op == OP_SUB ? LLVMBuildNSWSub
                              : LLVMBuildNSWMul)(b->ir, x, y, "");
}

LLVMTypeRef stored_type(const struct builder *b, enum scalar type, int lanes)
{
    return held_type(b, type == TYPE_BOOL ? TYPE_U8 : type == TYPE_F16 ? TYPE_I16 : type, lanes);
}

/* The constant stands apart, so that neighbouring accesses share one address register. */
LLVMValueRef translate_address(struct translator *t, const struct var *array, struct expr *offset)
{
    struct builder *b = t->b;
    int64_t constant;
    LLVMValueRef varying = translate_index(t, split_constant(b->cx, offset, &constant));
    LLVMTypeRef element = stored_type(b, array->type, 1);
    return element_at(b, element, element_at(b, element, table_get(&t->values, array), varying),
                      size_constant(b, constant));
}

static LLVMValueRef load_from(struct builder *b, const struct expr *e, LLVMValueRef address)
{
    LLVMValueRef stored = load_element_at(b, stored_type(b, e->type, e->lanes), address, size_constant(b, 0));
    LLVMSetAlignment(stored, (unsigned)scalar_bytes(e->var->type));
    if (e->type == TYPE_BOOL)
        return convert(b, TYPE_BOOL, TYPE_U8, stored, false);
    return e->type == TYPE_F16 ? value_of_half(b, stored) : stored;
}

/* A scalar that is not wanted is read from the start of its array. Those are often one for each lane, and so
 * many branches would be slow to build and hard to predict. */
static LLVMValueRef translate_load(struct translator *t, struct expr *e)
{
    struct builder *b = t->b;
    LLVMValueRef address = translate_address(t, e->var, e->args.at[LOAD_OFFSET]);
    if (e->args.count == 1)
        return load_from(b, e, address);
    LLVMValueRef guard = translate(t, e->args.at[LOAD_GUARD]);
    if (e->lanes == 1 && scalar_bytes(e->type) <= array_bytes(e->var)) {
        LLVMValueRef start = translate_address(t, e->var, make_index(b->cx, 0));
        LLVMValueRef loaded = load_from(b, e, choose(b, guard, address, start));
        return choose(b, guard, loaded, translate(t, e->args.at[LOAD_FALLBACK]));
    }
    struct branch branch = begin_if(b, guard);
    LLVMValueRef loaded = load_from(b, e, address);
    begin_else(b, &branch);
    return end_if(b, &branch, loaded, translate(t, e->args.at[LOAD_FALLBACK]));
}

static LLVMValueRef translate_variable(struct translator *t, const struct expr *e)
{
    LLVMTypeRef type = held_type(t->b, e->type, e->lanes);
    if (table_get(&t->slots, e->var))
        return LLVMBuildLoad2(t->b->ir, type, table_get(&t->slots, e->var), "");
    return table_get(&t->values, e->var)
               ? table_get(&t->values, e->var)
               : LLVMBuildTruncOrBitCast(t->b->ir, table_get(&t->indices, e->var), type, "");
}

/* Only the side that is chosen is computed. LLVM joins those that are cheap. */
static LLVMValueRef translate_choice(struct translator *t, const struct expr *e)
{
    struct branch branch = begin_if(t->b, translate(t, e->args.at[0]));
    LLVMValueRef yes = translate(t, e->args.at[1]);
    begin_else(t->b, &branch);
    return end_if(t->b, &branch, yes, translate(t, e->args.at[2]));
}

static LLVMValueRef translate_applied(struct translator *t, struct expr *e)
{
    const struct expr *first = e->args.at[0];
    if (e->op == OP_SELECT && first->lanes == 1 && e->lanes > 1)
        return translate_choice(t, e);
    bool compares_indices =
        is_comparison(e->op) && first->type == TYPE_I32 && e->lanes == 1 && is_index_math(e);
    LLVMValueRef *args = NEW_ARRAY(t->b->cx, LLVMValueRef, e->args.count);
    for (int i = 0; i < e->args.count; i++)
        args[i] = (compares_indices ? translate_index : translate)(t, e->args.at[i]);
    return apply_operation(t->b, e, args);
}

LLVMValueRef translate(struct translator *t, struct expr *e)
{
    switch (e->kind) {
    case EXPR_CONST: {
        LLVMValueRef model = LLVMConstNull(held_type(t->b, e->type, e->lanes));
        return is_float(e->type) ? float_like(model, e->value.f) : integer_like(model, e->value.i);
    }
    case EXPR_VAR: return translate_variable(t, e);
    case EXPR_LOAD: return translate_load(t, e);
    case EXPR_APPLY: return translate_applied(t, e);
    case EXPR_READ: break;
    }
    fail(t->b->cx, FAULT_BUG, "internal error: a read of '%s' reached the native writer", e->var->name);
}
