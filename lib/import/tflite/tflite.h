/* The TFLite importer's state, and what its operators use. Private to this folder. */
#ifndef LIB_IMPORT_TFLITE_TFLITE_H
#define LIB_IMPORT_TFLITE_TFLITE_H

#include "lib/import/fold.h"
#include "lib/import/import.h"
#include "lib/import/tflite/flatbuffer.h"
#include "lib/ops/conv_shape.h"
#include "lib/ops/integer.h"
#include "lib/ops/pointwise.h"

struct tflite_tensor {
    const char *name;
    enum scalar type;
    struct var *array; /* NULL until a node has made it */
    struct {
        LIST_OF(float);
    } scales;           /* none, one, or one for each step along `axis` */
    struct shape zeros; /* as many */
    int64_t axis;
};

struct tflite_graph {
    const char *name;
    struct flat_vector declared;    /* the tensors in the file */
    struct tflite_tensor **tensors; /* each is read when it is first used */
    struct shape inputs;
    struct shape outputs;
    struct {
        LIST_OF(struct tflite_step *);
    } steps; /* those that the outputs need, in order */
    bool is_called;
};

struct tflite_importer {
    struct context *cx;
    const struct model_source *source;
    struct program *program;
    struct flat_vector buffers;
    struct known_values known;
    struct missing_operators missing;
    struct {
        LIST_OF(struct tflite_graph *);
    } graphs;                   /* NULL for one that nothing calls */
    struct tflite_graph *graph; /* the current one, to which indices of tensors refer */
    int64_t nodes_read;
    int nodes_imported; /* a subgraph's count at every call */
    int calls;
    int call_depth;
};

/* A node being imported. */
struct tflite_node {
    struct context *cx;
    struct tflite_importer *importer;
    const struct layer *layer;
    int variant;
    struct flat_table options;
    struct shape inputs; /* indices of tensors; -1 if left out */
    struct shape outputs;
    struct flat_vector custom; /* the bytes of a custom operator's options */
    struct flat_table table;
};

struct tflite_operator {
    const char *name;
    /* Returns the first output. */
    struct var *(*import)(const struct tflite_node *node);
    int variant; /* tells apart the operators that share `import` */
};

struct tflite_step {
    const struct tflite_operator *op; /* NULL if it is not supported */
    struct layer layer;
    struct tflite_node node;
};

/* Each ends with an entry without a name. */
extern const struct tflite_operator tflite_control_operators[];
extern const struct tflite_operator tflite_detection_operators[];
extern const struct tflite_operator tflite_indexing_operators[];
extern const struct tflite_operator tflite_layer_operators[];
extern const struct tflite_operator tflite_logic_operators[];
extern const struct tflite_operator tflite_math_operators[];
extern const struct tflite_operator tflite_mediapipe_operators[];
extern const struct tflite_operator tflite_recurrent_operators[];
extern const struct tflite_operator tflite_reduction_operators[];
extern const struct tflite_operator tflite_shape_operators[];

/* names.c */
const char *tflite_operator_name(struct context *cx, int64_t code);

/* sparse.c: the elements of `array`, with its zeros written out. */
const void *expand_sparse_tensor(struct context *cx, const struct var *array, struct flat_table sparsity,
                                 const void *values, int64_t value_bytes);

/* tensor.c */
const char *tensor_name(const struct tflite_importer *im, int64_t index);
struct tflite_tensor *tensor_at(struct tflite_importer *im, int64_t index);
/* The same, where no node is left to make it: an empty tensor needs no data, and a variable starts at 0. */
struct tflite_tensor *given_tensor(struct tflite_importer *im, int64_t index);
struct expr *real_zero(struct context *cx, const struct tflite_tensor *tensor);
struct shape declared_shape(const struct tflite_importer *im, int64_t index);
/* Empty, or the same with -1 for each open dimension. */
struct shape declared_signature(const struct tflite_importer *im, int64_t index);
void require_extents(struct context *cx, struct shape shape, const char *name);

/* inputs.c */
void declare_inputs(struct tflite_importer *im);

/* graph.c. The first three act on the current subgraph. */
/* Fails if it lacks an operator, and then lists those that any subgraph lacks. */
void require_operators(const struct tflite_importer *im);
void import_steps(struct tflite_importer *im);
struct var *graph_output(struct tflite_importer *im, int64_t index);
/* `index` is one of the caller's `called_graphs`. */
struct vars call_graph(const struct tflite_node *caller, int64_t index, struct vars arguments);

/* control.c */
struct shape called_graphs(const struct tflite_step *step);

/* math.c: the variant is the opcode, and any scales are ignored. */
struct var *import_plain_binary(const struct tflite_node *node);

/* layers.c */
/* Returns `size`, which is that of a window, or its stride or dilation. */
int64_t require_window_size(const struct tflite_node *node, int64_t size);
/* Turns a window that takes `output` points to `input` into that of the transposed convolution. */
void reverse_window(struct window *window, int64_t input, int64_t kernel, int64_t output);

/* node.c */
/* NULL if it is left out or empty. */
struct tflite_tensor *optional_operand(const struct tflite_node *node, int index);
struct tflite_tensor *operand(const struct tflite_node *node, int index);
struct var *operand_array(const struct tflite_node *node, int index);
struct shape operand_integers(const struct tflite_node *node, int index);
int64_t operand_integer(const struct tflite_node *node, int index);
/* The one element of `array`, computed now. */
union number known_element(const struct tflite_node *node, struct var *array);
/* A few integers that depend on no input, as a constant, so that what they index is a plain view. Any other
 * array is returned as it is. */
struct var *settled_integers(const struct tflite_node *node, struct var *array);
struct tflite_tensor *result_tensor(const struct tflite_node *node, int index);
void set_result(const struct tflite_node *node, int index, struct var *array);

bool is_quantised(const struct tflite_tensor *tensor);
/* Whether the first operand is. */
bool on_integers(const struct tflite_node *node);
/* These fail unless the tensor is 8-bit, with one scale. */
struct coding coding_of(const struct tflite_node *node, const struct tflite_tensor *tensor);
struct coded coded_operand(const struct tflite_node *node, int index);
struct coding result_coding(const struct tflite_node *node);
/* The operand in the result's coding, where both have one. */
struct var *recoded_operand(const struct tflite_node *node, int index);
/* For operators that have no integer form here: a quantised operand as floats, and floats as a quantised
 * result. */
struct var *plain_operand(const struct tflite_node *node, int index);
struct var *as_result(const struct tflite_node *node, struct var *array);
/* Any operand as floats, with its scales applied. */
struct var *real_values(const struct tflite_node *node, const struct tflite_tensor *tensor);
/* Bytes that a float layer takes. Older converters declare them as u8, though they are signed. */
struct tflite_tensor signed_weights(const struct tflite_node *node, int index);

int64_t int_option(const struct tflite_node *node, int field, int64_t fallback);
/* An option that is an enum or a bool. */
int byte_option(const struct tflite_node *node, int field);
/* The result's coding, limited by the fused activation that option `field` names. */
struct coding activated_coding(const struct tflite_node *node, int field);
/* Applies that activation to floats, or to integers that are in the result's coding already. */
struct var *apply_activation(const struct tflite_node *node, int field, struct var *array);

/* The numbers of the activations that clamp. */
enum fused { FUSED_NONE, FUSED_RELU, FUSED_RELU_N1_TO_1, FUSED_RELU6, FUSED_RELU_0_TO_1 };
struct activation clamp_of(enum fused fused);
/* The same for a number from the file. */
struct activation fused_clamp(const struct tflite_node *node, int64_t fused);

#endif
