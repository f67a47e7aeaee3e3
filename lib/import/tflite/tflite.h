/* The TFLite importer's state, and what its operators use. Private to this folder. */
#ifndef LIB_IMPORT_TFLITE_TFLITE_H
#define LIB_IMPORT_TFLITE_TFLITE_H

#include "lib/import/fold.h"
#include "lib/import/import.h"
#include "lib/import/tflite/flatbuffer.h"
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

struct tflite_importer {
    struct context *cx;
    const struct model_source *source;
    struct program *program;
    struct flat_vector buffers;
    struct flat_vector declared;    /* the tensors in the file */
    struct tflite_tensor **tensors; /* each is read when it is first used */
    struct known_values known;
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
};

struct tflite_operator {
    const char *name;
    /* Returns the first output. */
    struct var *(*import)(const struct tflite_node *node);
    int variant; /* tells apart the operators that share `import` */
};

/* Each ends with an entry without a name. */
extern const struct tflite_operator tflite_detection_operators[];
extern const struct tflite_operator tflite_recurrent_operators[];
extern const struct tflite_operator tflite_layer_operators[];
extern const struct tflite_operator tflite_math_operators[];
extern const struct tflite_operator tflite_shape_operators[];

/* names.c */
const char *tflite_operator_name(struct context *cx, int64_t code);

/* sparse.c: the elements of `array`, with its zeros written out. */
const void *expand_sparse_tensor(struct context *cx, const struct var *array, struct flat_table sparsity,
                                 const void *values, int64_t value_bytes);

/* tensor.c */
const char *tensor_name(const struct tflite_importer *im, int64_t index);
struct tflite_tensor *tensor_at(struct tflite_importer *im, int64_t index);
void declare_inputs(struct tflite_importer *im, struct shape indices);

/* node.c */
/* NULL if it is left out. */
struct tflite_tensor *optional_operand(const struct tflite_node *node, int index);
struct tflite_tensor *operand(const struct tflite_node *node, int index);
struct var *operand_array(const struct tflite_node *node, int index);
struct shape operand_integers(const struct tflite_node *node, int index);
int64_t operand_integer(const struct tflite_node *node, int index);
struct tflite_tensor *result_tensor(const struct tflite_node *node, int index);
void set_result(const struct tflite_node *node, int index, struct var *array);

bool is_quantised(const struct tflite_tensor *tensor);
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

#endif
