/* The ONNX importer's state, and what its operators use. Private to this folder. */
#ifndef LIB_IMPORT_ONNX_ONNX_H
#define LIB_IMPORT_ONNX_ONNX_H

#include "lib/import/fold.h"
#include "lib/import/import.h"
#include "lib/ops/conv.h"

#include <onnx.pb-c.h>

struct importer {
    struct context *cx;
    const struct model_source *source;
    struct program *program;
    int64_t opset;          /* of the graph or function that is being imported */
    struct table loaded;    /* what each of the file's tensors became; a loop meets them again */
    struct table quantised; /* what a dequantised array was made from */
    struct known_values known;
    struct graph_walk *walk; /* see graph.h */
};

/* A node being imported. An input that is left out is NULL. */
struct onnx_node {
    struct context *cx;
    struct importer *importer;
    const Onnx__NodeProto *proto;
    const char *name; /* for messages */
    const struct layer *layer;
    int variant;
    struct vars inputs;
    struct vars outputs;
    const struct onnx_operator *op;
};

struct onnx_operator {
    const char *name; /* after its domain, unless that is the standard one */
    void (*import)(const struct onnx_node *node);
    int variant; /* tells apart the operators that share `import` */
    int since;   /* the first opset that gives it today's meaning, if older ones differ */
    /* If set, tries to work on the integers behind dequantised inputs instead. */
    bool (*on_integers)(const struct onnx_node *node, void (*import)(const struct onnx_node *node));
    const char *definition; /* in terms of other operators; see defined/expansion.h */
    bool takes_any_value;   /* sequences and empty tensors too */
};

/* operators/table.c: NULL if there is none. */
const struct onnx_operator *find_onnx_operator(const char *name);

/* inputs.c: an array for each input of the graph, or NULL where an initializer gives its value. */
clconv_declaration declaration_of(struct context *cx, const Onnx__ValueInfoProto *value);
struct vars import_inputs(struct importer *im, const Onnx__GraphProto *graph,
                          const struct table *initializers);

/* onnx.c: the name comes after its domain, unless that is the standard one. */
const char *operator_name(struct context *cx, const char *domain, const char *name);
const char *node_name(const Onnx__NodeProto *node);
/* The version of the standard domain, or `fallback`. Fails if it is too new. */
int64_t standard_opset(const struct importer *im, Onnx__OperatorSetIdProto *const *opsets, size_t count,
                       int64_t fallback);
/* See lib/import/empty.h. */
bool takes_empty_tensors(const char *operator_name);

/* tensor.c */
enum scalar onnx_scalar(struct context *cx, int64_t data_type, const char *tensor_name);
/* An array without its data. It may be empty. */
struct var *declare_tensor(struct context *cx, const Onnx__TensorProto *tensor, const char *name);
/* A constant parameter of the program, or an empty array. */
struct var *onnx_constant(struct importer *im, const Onnx__TensorProto *tensor, const char *name);
/* The same tensor with its zeros written out. */
const Onnx__TensorProto *expand_sparse(struct importer *im, const Onnx__SparseTensorProto *sparse);
/* A list of nothing. */
struct var *empty_array(struct context *cx, const char *name, enum scalar type);

/* nibbles.c: `onnx_constant` for an operand of DequantizeLinear, which may also have 4 bits. */
struct var *onnx_quantised_constant(struct importer *im, const Onnx__TensorProto *tensor, const char *name);

/* external.c */
const void *read_external_data(struct context *cx, const struct model_source *source,
                               const Onnx__TensorProto *tensor, const struct var *array);

static inline const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* node.c */
#define refuse_node(node, ...) refuse_layer((node)->layer, __VA_ARGS__)
struct var *node_input(const struct onnx_node *node, size_t index);
/* NULL if it is left out, or empty. */
struct var *optional_input(const struct onnx_node *node, size_t index);
/* Every input, of which there must be `least` or more. */
struct vars node_inputs(const struct onnx_node *node, int least);
bool wants_output(const struct onnx_node *node, size_t index);
void set_output(const struct onnx_node *node, size_t index, struct var *array);

/* NULL if it is absent. */
const Onnx__AttributeProto *find_attribute(const struct onnx_node *node, const char *name,
                                           Onnx__AttributeProto__AttributeType type);
#define ATTRIBUTE(node, name, type) find_attribute(node, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__##type)
int64_t int_attribute(const struct onnx_node *node, const char *name, int64_t fallback, int64_t least);
int axis_attribute(const struct onnx_node *node, int64_t fallback, int rank);
double float_attribute(const struct onnx_node *node, const char *name, float fallback);
/* `count` values, each `fallback` if the attribute is absent. */
const int64_t *ints_attribute(const struct onnx_node *node, const char *name, int count, int64_t fallback,
                              int64_t least);
const char *string_attribute(const struct onnx_node *node, const char *name, const char *fallback);
/* The position of the attribute among `choices`, which end with NULL. The first is the default. */
int choice_attribute(const struct onnx_node *node, const char *name, const char *const *choices);
/* A list that is an attribute in older opsets, and input `index` in newer ones. Empty if it is neither. */
struct shape node_integers(const struct onnx_node *node, const char *name, size_t index);
/* The list "axes", counted from the start, or else the first `count` of `rank`. */
struct shape node_axes(const struct onnx_node *node, size_t index, int count, int rank);
/* From the attributes of a convolution or a pool over `rank` spatial dimensions. */
void node_windows(const struct onnx_node *node, const int64_t *input, const int64_t *kernel, int rank,
                  bool transposed, struct window *windows);

#endif
