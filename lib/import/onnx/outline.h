/* What can be said of a graph before any of it is imported. */
#ifndef LIB_IMPORT_ONNX_OUTLINE_H
#define LIB_IMPORT_ONNX_OUTLINE_H

#include "lib/import/onnx/onnx.h"

struct tensor_names {
    LIST_OF(const char *);
};

struct outline {
    const Onnx__GraphProto *graph;
    struct {
        LIST_OF(const Onnx__NodeProto *);
    } nodes; /* those that lead to an output, each after the makers of its inputs */
    struct tensor_names outputs;
    struct tensor_names borrowed; /* from the graphs around it */
    struct table initializers;    /* by name */
};

/* `outputs` stand in for the graph's own, unless there are none. `outlines` remembers those of subgraphs. */
struct outline *outline_with_outputs(struct importer *im, struct table *outlines,
                                     const Onnx__GraphProto *graph, struct tensor_names outputs);
const struct outline *outline_of(struct importer *im, struct table *outlines, const Onnx__GraphProto *graph);

#endif
