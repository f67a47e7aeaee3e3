/* Convolution, written in the IR. It says only what is computed; the passes find how. */
#ifndef LIB_OPS_CONV_H
#define LIB_OPS_CONV_H

#include "ir/program.h"

/* How a kernel moves along one spatial dimension. */
struct window {
    int64_t stride;
    int64_t dilation;
    int64_t pad_before;
    int64_t pad_after;
};

struct conv {
    const char *name;
    struct var *input;   /* [batch, channels, spatial...] */
    struct var *weights; /* [outputs, channels / groups, spatial...] */
    struct var *bias;    /* [outputs], or NULL */
    int64_t groups;
    struct window windows[MAX_RANK];
};

/* Pads so that there is an output for each `stride` inputs. An odd amount is larger after, or before. */
void pad_same(struct window *window, int64_t input, int64_t kernel, bool larger_after);

/* Adds the convolution to `body`, and returns its result. Fails if the shapes do not fit. */
struct var *build_conv(struct context *cx, struct stmts *body, const struct conv *conv);

#endif
