#include "lib/import/onnx.h"

#include "lib/ops/conv.h"

#include <inttypes.h>
#include <string.h>

static void read_windows(const struct onnx_node *node, const int64_t *input, const int64_t *kernel, int rank,
                         struct window *windows)
{
    const int64_t *declared = ints_attribute(node, "kernel_shape", rank, 0, 1);
    const int64_t *strides = ints_attribute(node, "strides", rank, 1, 1);
    const int64_t *dilations = ints_attribute(node, "dilations", rank, 1, 1);
    const int64_t *pads = ints_attribute(node, "pads", 2 * rank, 0, 0);
    const char *auto_pad = string_attribute(node, "auto_pad", "NOTSET");
    for (int d = 0; d < rank; d++) {
        if (declared[d] && declared[d] != kernel[d])
            refuse_node(node, "'kernel_shape' holds %" PRId64 " where the weights have %" PRId64, declared[d],
                        kernel[d]);
        windows[d] = (struct window){strides[d], dilations[d], pads[d], pads[rank + d]};
        if (!strcmp(auto_pad, "SAME_UPPER") || !strcmp(auto_pad, "SAME_LOWER"))
            pad_same(&windows[d], input[d], kernel[d], !strcmp(auto_pad, "SAME_UPPER"));
        else if (!strcmp(auto_pad, "VALID"))
            windows[d].pad_before = windows[d].pad_after = 0;
        else if (strcmp(auto_pad, "NOTSET") != 0)
            refuse_node(node, "'auto_pad' is '%s', expected NOTSET, VALID, SAME_UPPER or SAME_LOWER",
                        auto_pad);
    }
}

void import_conv(const struct onnx_node *node)
{
    struct conv conv = {node->name, node_input(node, 0), node_input(node, 1), optional_input(node, 2),
                        int_attribute(node, "group", 1, 1)};
    struct shape input = conv.input->shape;
    struct shape weights = conv.weights->shape;
    if (input.count < 3 || weights.count != input.count || !is_float(conv.input->type))
        refuse_node(
            node, "expected float input and weights with the same 3 or more dimensions, found %s and %s",
            type_text(node->cx, conv.input->type, input), type_text(node->cx, conv.weights->type, weights));
    read_windows(node, input.at + 2, weights.at + 2, input.count - 2, conv.windows);
    set_output(node, 0, build_conv(node->cx, &node->importer->program->body, &conv));
}
