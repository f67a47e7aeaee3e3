/* The import of graphs, node by node. The model's own graph, a branch, a loop's body and a function are all
 * graphs, and each becomes plain statements of the one program. */
#ifndef LIB_IMPORT_ONNX_GRAPH_H
#define LIB_IMPORT_ONNX_GRAPH_H

#include "lib/import/onnx/outline.h"

enum { MAX_GRAPH_DEPTH = 64 };
enum { NAMES_IN_A_STEP = 64 }; /* so many inputs, outputs or attributes count as one more node */

/* What a graph sees. */
struct scope {
    const struct scope *outer;      /* NULL for the model's graph, and for a function */
    const struct table *attributes; /* of the call of the function around it, by name */
    const char *prefix;             /* for names in messages: the calls that led here */
    const struct outline *outline;
    struct table tensors; /* by name */
    int depth;
};

struct graph_walk {
    /* NULL if it is not supported. It is a pointer because operators such as If import graphs in turn. */
    const struct onnx_operator *(*find_operator)(struct importer *im, const Onnx__NodeProto *node);
    const struct scope *scope;
    struct table outlines;  /* by graph */
    struct table closures;  /* the scope of each graph that was passed to a function */
    struct table functions; /* by name; see functions.h */
    struct table sequences; /* the tensors of each array that stands for a sequence */
    struct var *nothing;    /* stands for an optional without a value; a node gets NULL for it */
    struct missing_operators missing;
    int64_t steps;
    bool is_refused; /* for a cause that no other way of importing a node would avoid */
};

/* Imports a graph in `scope`, which has its outline, and returns its outputs. An input without an argument
 * has its initializer's value, or else none. */
struct vars import_graph(struct importer *im, struct scope scope, struct vars arguments);
/* The same for the graph in one of the node's attributes. */
struct vars import_subgraph(const struct onnx_node *node, const char *attribute, struct vars arguments);
const Onnx__GraphProto *graph_attribute(const struct onnx_node *node, const char *name);
/* Imports the standard operator that `proto` names, with its attributes, as a part of `node`. */
struct vars apply_for_node(const struct onnx_node *node, Onnx__NodeProto proto, struct vars inputs,
                           int output_count);

/* Counts towards the limit on nodes, which loops and calls would otherwise multiply without bound. */
void take_steps(struct importer *im, int64_t steps);
void require_graph_depth(struct importer *im, int depth);

/* NULL unless `value` stands for a sequence. */
static inline const struct vars *sequence_behind(const struct importer *im, const struct var *value)
{
    return value ? table_get(&im->walk->sequences, value) : NULL;
}

static inline bool is_tensor(const struct importer *im, const struct var *value)
{
    return value && value != im->walk->nothing && !sequence_behind(im, value);
}

#endif
