/* Readers of other people's formats. Each fails with a message that names the file and the cause. */
#ifndef LIB_IMPORT_IMPORT_H
#define LIB_IMPORT_IMPORT_H

#include "ir/source.h"
#include "ir/table.h"
#include "lib/clconv.h"

/* A value for an input, before it is known which. The array is named after its file. */
struct binding_offer {
    const char *name; /* NULL for the next input in order */
    const struct var *value;
    const clconv_picture *picture; /* in place of `value`, until it is fitted to its input */
    const clconv_view *view;       /* from then on */
    bool may_not_fit;              /* it may be meant for another size of the source */
};

struct binding_offers {
    LIST_OF(struct binding_offer);
    bool may_be_for_later; /* for an input that a sequel or a gradient adds */
};

/* A model, with the inputs that may settle its open dimensions. */
struct model_source {
    struct source text;
    struct binding_offers offers;
    struct {
        LIST_OF(const char *);
    } outputs;          /* tensors to compute in place of the source's own outputs */
    bool follows_links; /* to external data outside the model's folder */
};

/* The offer for each of `names`, or NULL. Fails on an offer that fits none, unless it may be for later. */
struct binding_offer **match_offers(struct context *cx, struct binding_offers offers,
                                    const char *const *names, int count);
/* NULL for no offer. `input` is as the source declares it, with 0 for an open dimension. An offer that
 * is meant for another size gives a shape without data while a dimension is open, and after that NULL. */
const struct var *offered_value(struct context *cx, struct binding_offer *offer, const struct var *input);
void require_input_shape(struct context *cx, const struct var *input, const struct var *value);
/* The elements of `value` in the type of `input`. Fails if the shape differs, or a value would change. */
const void *data_for_input(struct context *cx, const struct var *input, const struct var *value);

/* In any case; `extension` starts with its dot. */
bool has_extension(const char *file_name, const char *extension);

/* Start from `{{cx, .by_text = true}, {cx}}`. */
struct missing_operators {
    struct table seen;
    struct text text;
};

void note_missing(struct missing_operators *missing, const char *kind, const char *node_name);
void require_none_missing(const struct missing_operators *missing, const struct model_source *source);

/* Fails if the model has too many nodes, or too many inputs or outputs. */
void require_model_size(struct context *cx, const struct model_source *source, int64_t nodes, int64_t inputs,
                        int64_t outputs);

struct model {
    struct program *program; /* the model's own weights are constant parameters, marked `built_in` */
    int layer_count;
};

struct declarations {
    LIST_OF(clconv_declaration);
};

clconvrt_tensor tensor_of(const struct var *array);
const clconv_interface *read_interface(struct context *cx, const struct source *source);
void declare_onnx(struct context *cx, const struct source *source, struct declarations *inputs,
                  struct declarations *outputs);

struct model import_onnx(struct context *cx, const struct model_source *source);
struct model import_tflite(struct context *cx, const struct model_source *source);

/* An array with its `data`, which is copied. */
struct var *read_npy(struct context *cx, const char *file_name, const void *bytes, size_t size);
struct var *read_onnx_tensor(struct context *cx, const char *file_name, const void *bytes, size_t size);

/* Checks a caller's picture too. */
const clconv_picture *copy_picture(struct context *cx, const clconv_picture *given);
/* Gives the offer a view, and a value of the input's type and shape. The picture settles the dimensions that
 * are 0, and also the others if it asks for a size and may not fit. */
void fit_picture(struct context *cx, struct binding_offer *offer, const struct var *input);

#endif
