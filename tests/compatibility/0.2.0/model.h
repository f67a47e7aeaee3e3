/* Written by clconvc. Link it with -lclconvrt. */
#ifndef CLCONV_MODEL_MODEL_H
#define CLCONV_MODEL_MODEL_H

#include <clconvrt.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MODEL_INPUT0_ELEMENTS 1152
#define MODEL_OUTPUT0_ELEMENTS 2304

typedef struct model_model model_model;

/* `device` is an index or part of a name; NULL picks the first GPU. `options` and `error` may be NULL. */
clconvrt_status model_create(const char *device, const clconvrt_options *options, model_model **model,
                             clconvrt_error *error);
/* An input that is NULL keeps its value, and an output that is NULL is not read. */
clconvrt_status model_run(model_model *model, const int8_t *input0_x, /* i8[12, 12, 8] */
                          int32_t *output0_y,                         /* i32[12, 12, 16] */
                          clconvrt_error *error);
/* For the rest of clconvrt.h. The model owns it. */
clconvrt_instance *model_instance(model_model *model);
void model_free(model_model *model);

/* For clconvrt_plan_borrow, to run the plan in an OpenCL context of your own. */
const void *model_plan(size_t *size);

#ifdef __cplusplus
}
#endif

#endif
