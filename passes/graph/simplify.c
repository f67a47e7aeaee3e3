/* Gives: simplified indices; no dead statement; no statement inside one whose axes it ignores; a map
 * around each top-level reduce; no role but ROLE_GROUP, on the leading axes of a top-level `group map`;
 * and the `constant` mark on what is to be evaluated at compile time. */
#include "passes/passes.h"

#include "ir/loop.h"
#include "passes/analysis/readers.h"

enum { MOST_GROWTH = 4, FREE_ELEMENTS = 1024, SPARE_BYTES = 4 << 20 };

static struct stmts hoist_invariants(struct context *cx, struct stmts stmts)
{
    struct stmts hoisted = {0};
    EACH (stmt, stmt, stmts) {
        stmt->body = hoist_invariants(cx, stmt->body);
        /* In a map of one point every reduce is invariant, and has no better place. */
        if (stmt->axes.count || stmt->folded.count) {
            const struct vars *dependences = body_dependences(cx, stmt);
            struct stmts kept = {0};
            for (int i = 0; i < stmt->body.count; i++)
                PUSH(cx, *(dependences[i].count ? &kept : &hoisted), stmt->body.at[i]);
            stmt->body = kept;
        }
        if (stmt->kind == STMT_LOOP)
            copy_outer_arrays(cx, stmt);
        PUSH(cx, hoisted, stmt);
    }
    return hoisted;
}

static struct stmt *wrap_in_map(struct context *cx, struct stmt *reduce)
{
    struct stmt *map = NEW(cx, struct stmt);
    *map = (struct stmt){STMT_MAP, reduce->loc, reduce->results, .body = one_stmt(cx, reduce),
                         .notes = reduce->notes};
    reduce->notes.source = 0;
    reduce->results = (struct vars){0};
    add_results(cx, reduce, "acc", (struct shape){0});
    map->values = read_results(cx, reduce, (struct exprs){0});
    return map;
}

/* What the constants may grow by, beyond the source's own. */
struct allowance {
    struct table origins; /* for a computed constant, how many of the source's elements stand behind it */
    int64_t spare_bytes;
};

/* A constant that is much larger than what it is made from, such as a ramp or a broadcast, is computed at run
 * time instead. As a rule it is then fused into its reader, and never stored. */
static bool is_affordable(struct allowance *allowance, const struct stmt *stmt, struct vars operands)
{
    int64_t origins = 0;
    EACH (var, var, operands)
        origins += table_number(&allowance->origins, var) ? table_number(&allowance->origins, var)
                                                          : shape_elements(var->shape);
    int64_t elements = shape_elements(stmt->results.at[0]->shape);
    int64_t bytes = 0;
    EACH (var, result, stmt->results)
        bytes += elements > MOST_GROWTH * origins + FREE_ELEMENTS ? array_bytes(result) : 0;
    if (bytes > allowance->spare_bytes)
        return false;
    allowance->spare_bytes -= bytes;
    EACH (var, result, stmt->results)
        table_add(&allowance->origins, result, bytes ? elements : max64(1, min64(elements, origins)));
    return true;
}

static void mark_constants(struct context *cx, const struct program *program)
{
    struct allowance allowance = {{cx}, SPARE_BYTES};
    EACH (stmt, stmt, program->body) {
        note_if_constant(cx, stmt);
        bool constant = is_constant_stmt(stmt);
        /* An output has to be written at run time. */
        EACH (var, result, stmt->results)
            constant = constant && !vars_has(program->outputs, result);
        constant = constant && is_affordable(&allowance, stmt, free_vars(cx, stmt));
        EACH (var, result, stmt->results)
            result->constant = constant;
    }
}

/* Only a top-level `group map` keeps its roles. Others come from printed IR, and may not suit this target. */
static void keep_group_roles(struct context *cx, struct stmt *stmt)
{
    int grouped = 0;
    while (stmt->kind == STMT_MAP && !stmt->place.count && grouped < stmt->axes.count &&
           stmt->axes.at[grouped]->role == ROLE_GROUP)
        grouped++;
    clear_roles(cx, one_stmt(cx, stmt));
    for (int i = 0; i < grouped; i++)
        stmt->axes.at[i]->role = ROLE_GROUP;
}

static struct expr *expand_dot(struct rewriter *rewriter, struct expr *e)
{
    return without_dot(rewriter->cx, e);
}

void pass_simplify(struct compilation *c)
{
    struct context *cx = c->cx;
    struct program *program = c->module.program;
    struct rewriter simplifier = new_simplifying_visitor(cx, expand_dot, NULL);
    EACH (stmt, stmt, program->body) {
        keep_group_roles(cx, stmt);
        rewrite_stmt(&simplifier, stmt);
    }
    program->body = hoist_invariants(cx, live_stmts(cx, program->body, program->outputs));
    for (int i = 0; i < program->body.count; i++)
        if (program->body.at[i]->kind == STMT_REDUCE)
            program->body.at[i] = wrap_in_map(cx, program->body.at[i]);
    mark_constants(cx, program);
}
