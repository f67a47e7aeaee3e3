/* A model's local functions. A call is expanded in place. */
#ifndef LIB_IMPORT_ONNX_FUNCTIONS_H
#define LIB_IMPORT_ONNX_FUNCTIONS_H

#include "lib/import/onnx/graph.h"

struct function {
    const char *name;
    const char *overload;
    int64_t opset;
    Onnx__GraphProto body;
    struct {
        LIST_OF(Onnx__AttributeProto *);
    } defaults;
};

extern const struct onnx_operator onnx_call_operator;

void declare_functions(struct importer *im, const Onnx__ModelProto *model);
/* NULL if the node names none. */
const struct function *called_function(struct importer *im, const Onnx__NodeProto *node);

#endif
