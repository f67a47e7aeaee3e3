/* Joins the plans for several sizes into one, of format 2, in which equal constants are stored once. */
#ifndef CODEGEN_PLAN_JOINED_PLAN_H
#define CODEGEN_PLAN_JOINED_PLAN_H

#include "codegen/plan/plan_writer.h"

struct sized_plan {
    const char *name;       /* of the size */
    struct plan_draft plan; /* with its constants in place */
};

/* The result is sealed. */
struct plan_draft join_plans(struct context *cx, const struct sized_plan *plans, int count);

#endif
