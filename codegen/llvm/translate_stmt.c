/* Each statement is a nest of loops in the order written. Roles are ignored. */
#include "codegen/llvm/translate.h"

#include "ir/loop.h"
#include "ir/text.h"

#include <string.h>

struct loop {
    LLVMBasicBlockRef head;
    LLVMValueRef counter;
    int64_t extent;
};

/* A statement being translated. */
struct nest {
    const struct stmt *stmt;
    struct vars space;
    int *depths;        /* of each statement in the body */
    LLVMValueRef *sums; /* the running values of a reduce or scan */
    struct vars bins;   /* the running values of a histogram */
};

static void translate_stmt(struct translator *t, const struct stmt *stmt);

static LLVMBasicBlockRef new_block(struct translator *t)
{
    return LLVMAppendBasicBlockInContext(t->context, t->function, "");
}

/* Extents are at least 1, so the test comes at the end. */
static struct loop begin_loop(struct translator *t, const char *name, int64_t extent)
{
    LLVMBasicBlockRef before = LLVMGetInsertBlock(t->builder);
    struct loop loop = {new_block(t), NULL, extent};
    LLVMBuildBr(t->builder, loop.head);
    LLVMPositionBuilderAtEnd(t->builder, loop.head);
    loop.counter = LLVMBuildPhi(t->builder, value_type(t, TYPE_I64), identifier_from(t->cx, name));
    LLVMAddIncoming(loop.counter, &(LLVMValueRef){offset_constant(t, 0)}, &before, 1);
    return loop;
}

static void end_loop(struct translator *t, struct loop loop)
{
    LLVMBasicBlockRef last = LLVMGetInsertBlock(t->builder);
    LLVMBasicBlockRef after = new_block(t);
    LLVMValueRef next = LLVMBuildNSWAdd(t->builder, loop.counter, offset_constant(t, 1), "");
    LLVMAddIncoming(loop.counter, &next, &last, 1);
    LLVMBuildCondBr(t->builder,
                    LLVMBuildICmp(t->builder, LLVMIntSLT, next, offset_constant(t, loop.extent), ""),
                    loop.head, after);
    LLVMPositionBuilderAtEnd(t->builder, after);
}

static void copy_array(struct translator *t, struct var *to, struct var *from)
{
    struct loop loop = begin_loop(t, "copy", shape_elements(to->shape));
    store_element(t, to, loop.counter,
                  translate_conversion(t, to->type, from->type, load_element(t, from, loop.counter)));
    end_loop(t, loop);
}

/* Float sums run in f64, so that the reference is more exact than what it judges. */
static bool is_float_sum(const struct combiner *combiner, int part)
{
    return is_float(combiner->left.at[part]->type) && combiner_part_is(combiner, part, OP_ADD);
}

static enum scalar running_type(const struct combiner *combiner, int part)
{
    enum scalar type = combiner->left.at[part]->type;
    return is_float_sum(combiner, part) ? TYPE_F64 : type == TYPE_F16 ? TYPE_F32 : type;
}

static LLVMValueRef to_running(struct translator *t, const struct combiner *combiner, int part,
                               LLVMValueRef value)
{
    return translate_conversion(t, running_type(combiner, part), combiner->left.at[part]->type, value);
}

static LLVMValueRef from_running(struct translator *t, const struct combiner *combiner, int part,
                                 LLVMValueRef value)
{
    return translate_conversion(t, combiner->left.at[part]->type, running_type(combiner, part), value);
}

/* Combines `values` into `running`. */
static void combine(struct translator *t, const struct combiner *combiner, LLVMValueRef *running,
                    const LLVMValueRef *values)
{
    for (int i = 0; i < combiner->left.count; i++) {
        bool narrows = running_type(combiner, i) == TYPE_F64 && combiner->left.at[i]->type != TYPE_F64;
        table_put(&t->scalars, combiner->left.at[i],
                  narrows ? translate_conversion(t, TYPE_F32, TYPE_F64, running[i]) : running[i]);
        table_put(&t->scalars, combiner->right.at[i], values[i]);
    }
    EACH (stmt, stmt, combiner->body)
        translate_stmt(t, stmt);
    LLVMValueRef *combined = translate_exprs(t, combiner->values);
    for (int i = 0; i < combiner->left.count; i++)
        running[i] = is_float_sum(combiner, i)
                         ? LLVMBuildFAdd(t->builder, running[i], to_running(t, combiner, i, values[i]), "")
                         : combined[i];
}

static LLVMValueRef *load_sums(struct translator *t, const struct nest *nest)
{
    LLVMValueRef *running = NEW_ARRAY(t->cx, LLVMValueRef, nest->stmt->results.count);
    for (int i = 0; i < nest->stmt->results.count; i++)
        running[i] = LLVMBuildLoad2(t->builder, value_type(t, running_type(nest->stmt->combiner, i)),
                                    nest->sums[i], "");
    return running;
}

static void start_sums(struct translator *t, struct nest *nest)
{
    const struct stmt *stmt = nest->stmt;
    LLVMValueRef *start = translate_exprs(t, stmt->start.count ? stmt->start : stmt->combiner->neutral);
    nest->sums = NEW_ARRAY(t->cx, LLVMValueRef, stmt->results.count);
    for (int i = 0; i < stmt->results.count; i++) {
        nest->sums[i] = LLVMBuildAlloca(t->prologue, value_type(t, running_type(stmt->combiner, i)), "sum");
        LLVMBuildStore(t->builder, to_running(t, stmt->combiner, i, start[i]), nest->sums[i]);
    }
}

static void start_bins(struct translator *t, struct nest *nest)
{
    const struct stmt *stmt = nest->stmt;
    struct shape shape = stmt->results.at[0]->shape;
    LLVMValueRef *neutral = translate_exprs(t, stmt->combiner->neutral);
    struct loop loop = begin_loop(t, "bin", shape_elements(shape));
    for (int i = 0; i < stmt->results.count; i++) {
        PUSH(t->cx, nest->bins, new_array(t->cx, "bins", running_type(stmt->combiner, i), shape));
        store_element(t, nest->bins.at[i], loop.counter, to_running(t, stmt->combiner, i, neutral[i]));
    }
    end_loop(t, loop);
}

static void update_bins(struct translator *t, const struct nest *nest, LLVMValueRef offset,
                        const LLVMValueRef *values)
{
    LLVMValueRef *running = NEW_ARRAY(t->cx, LLVMValueRef, nest->bins.count);
    for (int i = 0; i < nest->bins.count; i++)
        running[i] = load_element(t, nest->bins.at[i], offset);
    combine(t, nest->stmt->combiner, running, values);
    for (int i = 0; i < nest->bins.count; i++)
        store_element(t, nest->bins.at[i], offset, running[i]);
}

/* Writes `values` to the statement's destination, if that is in range. */
static void deliver(struct translator *t, const struct nest *nest, const LLVMValueRef *values)
{
    const struct stmt *stmt = nest->stmt;
    LLVMValueRef inside;
    LLVMValueRef *indices = translate_exprs(t, stmt_destination(t->cx, stmt));
    LLVMValueRef offset = translate_offset(t, stmt->results.at[0]->shape, indices, &inside);
    LLVMBasicBlockRef write = new_block(t);
    LLVMBasicBlockRef after = new_block(t);
    LLVMBuildCondBr(t->builder, inside, write, after);
    LLVMPositionBuilderAtEnd(t->builder, write);
    if (stmt->kind == STMT_HIST)
        update_bins(t, nest, offset, values);
    else
        for (int i = 0; i < stmt->results.count; i++)
            store_element(t, stmt->results.at[i], offset, values[i]);
    LLVMBuildBr(t->builder, after);
    LLVMPositionBuilderAtEnd(t->builder, after);
}

static void deliver_sums(struct translator *t, const struct nest *nest)
{
    LLVMValueRef *values = load_sums(t, nest);
    for (int i = 0; i < nest->stmt->results.count; i++)
        values[i] = from_running(t, nest->stmt->combiner, i, values[i]);
    deliver(t, nest, values);
}

static void translate_point(struct translator *t, const struct nest *nest)
{
    const struct stmt *stmt = nest->stmt;
    LLVMValueRef *values = translate_exprs(t, stmt->values);
    if (!nest->sums) {
        deliver(t, nest, values);
        return;
    }
    LLVMValueRef *running = load_sums(t, nest);
    combine(t, stmt->combiner, running, values);
    for (int i = 0; i < stmt->results.count; i++)
        LLVMBuildStore(t->builder, running[i], nest->sums[i]);
    if (stmt->kind == STMT_SCAN)
        deliver_sums(t, nest);
}

static void translate_body_at(struct translator *t, const struct nest *nest, int depth)
{
    for (int i = 0; i < nest->stmt->body.count; i++)
        if (nest->depths[i] == depth)
            translate_stmt(t, nest->stmt->body.at[i]);
}

/* Into the part of `whole` that the point of `axes` has. Without `part`, it fills that with zeros. */
static void store_part(struct translator *t, struct var *whole, struct vars axes, struct var *part)
{
    LLVMValueRef inside;
    LLVMValueRef number =
        translate_offset(t, shape_of_axes(t->cx, axes), translate_exprs(t, make_vars(t->cx, axes)), &inside);
    int64_t elements = shape_elements(whole->shape) / point_count(axes);
    LLVMValueRef first = LLVMBuildMul(t->builder, number, offset_constant(t, elements), "");
    struct loop loop = begin_loop(t, "part", elements);
    store_element(t, whole, LLVMBuildAdd(t->builder, first, loop.counter, ""),
                  part ? load_element(t, part, loop.counter) : LLVMConstNull(value_type(t, whole->type)));
    end_loop(t, loop);
}

static void translate_step(struct translator *t, const struct nest *nest)
{
    const struct stmt *stmt = nest->stmt;
    LLVMBasicBlockRef run = new_block(t);
    LLVMBasicBlockRef skip = new_block(t);
    LLVMBasicBlockRef after = new_block(t);
    struct expr *runs = stmt->condition ? make_scalar_read(t->cx, stmt->condition) : make_bool(t->cx, true);
    LLVMBuildCondBr(t->builder, *translate_exprs(t, one_expr(t->cx, runs)), run, skip);
    LLVMPositionBuilderAtEnd(t->builder, run);
    translate_body_at(t, nest, nest->space.count);
    for (int i = 0; i < stmt->results.count; i++)
        if (i < stmt->carried.count)
            copy_array(t, stmt->carried.at[i], given_array(stmt, i));
        else
            store_part(t, stmt->results.at[i], nest->space, given_array(stmt, i));
    LLVMBuildBr(t->builder, after);
    LLVMPositionBuilderAtEnd(t->builder, skip);
    for (int i = stmt->carried.count; i < stmt->results.count; i++)
        store_part(t, stmt->results.at[i], nest->space, NULL);
    LLVMBuildBr(t->builder, after);
    LLVMPositionBuilderAtEnd(t->builder, after);
}

static struct loop begin_axis(struct translator *t, const struct var *axis)
{
    struct loop loop = begin_loop(t, axis->name, extent_of(axis));
    table_put(&t->scalars, axis, translate_conversion(t, TYPE_I32, TYPE_I64, loop.counter));
    return loop;
}

/* One segment of a loop. */
static void translate_steps(struct translator *t, const struct nest *nest)
{
    const struct stmt *stmt = nest->stmt;
    for (int i = 0; i < stmt->carried.count; i++)
        copy_array(t, stmt->carried.at[i], first_array(stmt, i));
    struct loop steps = begin_axis(t, stmt->folded.at[0]);
    translate_step(t, nest);
    end_loop(t, steps);
    for (int i = 0; i < stmt->carried.count; i++)
        store_part(t, stmt->results.at[i], stmt->axes, stmt->carried.at[i]);
}

static void translate_level(struct translator *t, struct nest *nest, int depth)
{
    const struct stmt *stmt = nest->stmt;
    translate_body_at(t, nest, depth);
    if (depth == stmt->axes.count && stmt->kind == STMT_LOOP) {
        translate_steps(t, nest);
        return;
    }
    if (depth == stmt->axes.count && (stmt->kind == STMT_REDUCE || stmt->kind == STMT_SCAN))
        start_sums(t, nest);
    if (depth == nest->space.count) {
        translate_point(t, nest);
        return;
    }
    struct loop loop = begin_axis(t, nest->space.at[depth]);
    translate_level(t, nest, depth + 1);
    end_loop(t, loop);
}

static void translate_stmt(struct translator *t, const struct stmt *stmt)
{
    struct nest nest = {stmt, stmt_space(t->cx, stmt), NEW_ARRAY(t->cx, int, stmt->body.count)};
    const struct vars *dependences = body_dependences(t->cx, stmt);
    for (int i = 0; i < stmt->body.count; i++)
        nest.depths[i] = depth_of(nest.space, dependences[i]);
    if (stmt->base)
        copy_array(t, stmt->results.at[0], stmt->base);
    if (stmt->kind == STMT_HIST)
        start_bins(t, &nest);
    translate_level(t, &nest, 0);
    if (stmt->kind == STMT_REDUCE)
        deliver_sums(t, &nest);
    for (int i = 0; i < nest.bins.count; i++)
        copy_array(t, stmt->results.at[i], nest.bins.at[i]);
}

static LLVMValueRef translate_function(struct translator *t, const struct stmt *stmt, LLVMTypeRef type)
{
    t->function = LLVMAddFunction(
        t->module, format(t->cx, "make_%s", identifier_from(t->cx, stmt->results.at[0]->name)), type);
    t->addresses = (struct table){t->cx};
    LLVMPositionBuilderAtEnd(t->prologue, new_block(t));
    LLVMBasicBlockRef body = new_block(t);
    LLVMPositionBuilderAtEnd(t->builder, body);
    translate_stmt(t, stmt);
    LLVMBuildRetVoid(t->builder);
    LLVMBuildBr(t->prologue, body);
    return t->function;
}

/* A function for each statement keeps LLVM's time linear in the size of the program. */
void translate_stmts(struct translator *t, struct stmts body)
{
    LLVMTypeRef slots = LLVMPointerType(LLVMPointerType(value_type(t, TYPE_U8), 0), 0);
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(t->context), &slots, 1, false);
    LLVMValueRef entry = LLVMAddFunction(t->module, ENTRY_NAME, type);
    LLVMBasicBlockRef calls = LLVMAppendBasicBlockInContext(t->context, entry, "");
    EACH (stmt, stmt, body) {
        LLVMValueRef function = translate_function(t, stmt, type);
        LLVMPositionBuilderAtEnd(t->builder, calls);
        LLVMBuildCall2(t->builder, type, function, &(LLVMValueRef){LLVMGetParam(entry, 0)}, 1, "");
    }
    LLVMPositionBuilderAtEnd(t->builder, calls);
    LLVMBuildRetVoid(t->builder);
}
