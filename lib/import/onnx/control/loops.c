/* Loop, Scan and SequenceMap, unrolled: the body is imported once for each round. */
#include "lib/import/onnx/control/control.h"

#include "lib/ops/pointwise.h"
#include "lib/ops/view.h"

#include <inttypes.h>

enum { MAX_GUARDED_ROUNDS = 1024 }; /* of a loop that may stop early at run time */

/* A body's results, after any condition, are the values that it carries and then those that it collects. */
struct rounds {
    const struct onnx_node *node;
    int leading; /* results before the carried ones */
    struct vars carried;
    int collected_count;
    struct vars *collected;
};

static struct rounds begin_rounds(const struct onnx_node *node, int leading, struct vars carried)
{
    int count = (int)graph_attribute(node, "body")->n_output - leading;
    if (count < carried.count || count < node->outputs.count)
        refuse_node(node, "'body' has %d outputs, expected %" PRId64, count + leading,
                    leading + max64(carried.count, node->outputs.count));
    return (struct rounds){node, leading, carried, count - carried.count,
                           NEW_ARRAY(node->cx, struct vars, count - carried.count)};
}

static struct vars run_round(struct rounds *rounds, struct vars before, struct vars after)
{
    struct context *cx = rounds->node->cx;
    struct vars arguments = {0};
    vars_append(cx, &arguments, before);
    vars_append(cx, &arguments, rounds->carried);
    vars_append(cx, &arguments, after);
    struct vars results = import_subgraph(rounds->node, "body", arguments);
    int first_collected = rounds->leading + rounds->carried.count;
    rounds->carried = vars_slice(results, rounds->leading, first_collected);
    for (int i = 0; i < rounds->collected_count; i++)
        PUSH(cx, rounds->collected[i], results.at[first_collected + i]);
    return results;
}

/* With no rounds, only the body's declaration tells the type and shape. */
static struct var *stack_of_nothing(const struct rounds *rounds, int index, int64_t axis)
{
    const struct onnx_node *node = rounds->node;
    const Onnx__TypeProto *type =
        graph_attribute(node, "body")->output[rounds->leading + rounds->carried.count + index]->type;
    if (!type || type->value_case != ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE)
        refuse_node(node, "it has no rounds, and 'body' does not declare the tensors that it collects");
    const Onnx__TensorShapeProto *declared = type->tensor_type->shape;
    int rank = declared ? (int)declared->n_dim : 0;
    int along = resolve_axis(node->layer, axis, rank + 1);
    struct shape shape = {0};
    for (int d = 0; d <= rank; d++) {
        const Onnx__TensorShapeProto__Dimension *dim =
            !declared || d == along ? NULL : declared->dim[d - (d > along)];
        bool is_fixed = dim && dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
        PUSH(node->cx, shape, is_fixed ? dim->dim_value : 0);
    }
    require_result_shape(node->layer, shape);
    return new_array(node->cx, node->name, onnx_scalar(node->cx, type->tensor_type->elem_type, node->name),
                     shape);
}

/* The carried values, then the collected ones, each stacked along its axis and maybe last first. */
static struct vars end_rounds(const struct rounds *rounds, const int64_t *axes, const int64_t *reversed)
{
    const struct onnx_node *node = rounds->node;
    struct vars results = {0};
    EACH (var, value, rounds->carried)
        PUSH(node->cx, results, value ? value : node->importer->walk->nothing);
    for (int i = 0; i < rounds->collected_count; i++) {
        struct vars each = rounds->collected[i];
        struct vars ordered = {0};
        for (int at = 0; at < each.count; at++)
            PUSH(node->cx, ordered, each.at[reversed && reversed[i] ? each.count - 1 - at : at]);
        int64_t axis = axes ? axes[i] : 0;
        PUSH(node->cx, results,
             each.count ? stack_tensors(node, ordered, axis) : stack_of_nothing(rounds, i, axis));
    }
    return results;
}

static void set_outputs(const struct onnx_node *node, struct vars results)
{
    for (int i = 0; i < node->outputs.count; i++)
        set_output(node, (size_t)i, results.at[i]);
}

struct loop {
    struct rounds rounds;
    int64_t count;
    int64_t round;
    struct var *goes_on;
};

/* Returns the body's condition. */
static struct var *run_loop_round(struct loop *loop, struct var *condition)
{
    struct var *round = scalar_of(loop->rounds.node, TYPE_I64, loop->round++);
    return run_round(&loop->rounds, ARRAYS(round, condition), (struct vars){0}).at[0];
}

/* All the rounds that are left run, and one after the condition has failed changes nothing. */
static void guard_rounds(const struct onnx_node *node, const void *state)
{
    struct loop loop = *(const struct loop *)state;
    if (loop.rounds.collected_count || loop.count - loop.round > MAX_GUARDED_ROUNDS)
        fail_layer(node->layer, FAULT_UNSUPPORTED, "it stops on a condition known only at run time, and %s",
                   loop.rounds.collected_count
                       ? "the length of its result depends on that"
                       : format(node->cx, "may go on for over the limit of %d rounds", MAX_GUARDED_ROUNDS));
    while (loop.round < loop.count) {
        struct vars before = loop.rounds.carried;
        struct var *condition = as_tensor(node, run_loop_round(&loop, scalar_of(node, TYPE_BOOL, true)));
        struct var **after = loop.rounds.carried.at;
        for (int i = 0; i < before.count; i++)
            after[i] = select_value(node, loop.goes_on, after[i], before.at[i]);
        require_types(node->layer, condition, ON_BOOL);
        loop.goes_on = build_binary(node->layer, OP_AND, ARRAYS(condition, loop.goes_on));
    }
    set_outputs(node, end_rounds(&loop.rounds, NULL, NULL));
}

/* Without a first condition it is a counted loop, which ignores the body's. */
static void import_loop(const struct onnx_node *node)
{
    struct vars inputs = node->inputs;
    if (inputs.count < 2 || (!inputs.at[0] && !inputs.at[1]))
        refuse_node(node, "it has neither a trip count nor a condition, so it never ends");
    bool is_counted = !inputs.at[1];
    struct loop loop = {begin_rounds(node, 1, vars_slice(inputs, 2, inputs.count)),
                        inputs.at[0] ? known_count(node, inputs.at[0]) : INT64_MAX, 0,
                        is_counted ? scalar_of(node, TYPE_BOOL, true) : inputs.at[1]};
    while (loop.round < loop.count) {
        const struct var *input =
            is_counted ? NULL : input_behind(&node->importer->known, node->layer, loop.goes_on);
        if (input && imports_for_run_time(node, input, guard_rounds, &loop))
            return;
        if (!is_counted && !known_truth(node, loop.goes_on))
            break;
        loop.goes_on = run_loop_round(&loop, loop.goes_on);
    }
    set_outputs(node, end_rounds(&loop.rounds, NULL, NULL));
}

static struct vars scan(const struct onnx_node *node, struct vars inputs, const char *directions)
{
    int count = (int)int_attribute(node, "num_scan_inputs", 0, 1);
    if (!count || count > inputs.count)
        refuse_node(node, "'num_scan_inputs' is %d, expected 1 to %d", count, inputs.count);
    struct rounds rounds = begin_rounds(node, 0, vars_slice(inputs, 0, inputs.count - count));
    struct vars scanned = vars_slice(inputs, inputs.count - count, inputs.count);
    const int64_t *given_axes = ints_attribute(node, "scan_input_axes", count, 0, INT32_MIN);
    const int64_t *reversed = ints_attribute(node, directions, count, 0, 0);
    int *axes = NEW_ARRAY(node->cx, int, count);
    for (int i = 0; i < count; i++) {
        axes[i] = resolve_axis(node->layer, given_axes[i], as_tensor(node, scanned.at[i])->shape.count);
        if (scanned.at[i]->shape.at[axes[i]] != scanned.at[0]->shape.at[axes[0]])
            refuse_node(node, "%s and %s differ in length along the axes that it scans",
                        array_text(node->cx, scanned.at[0]), array_text(node->cx, scanned.at[i]));
    }
    for (int64_t round = 0, length = scanned.at[0]->shape.at[axes[0]]; round < length; round++) {
        struct vars elements = {0};
        take_steps(node->importer, count);
        for (int i = 0; i < count; i++)
            PUSH(node->cx, elements,
                 take_position(node, scanned.at[i], axes[i], reversed[i] ? length - 1 - round : round));
        run_round(&rounds, (struct vars){0}, elements);
    }
    return end_rounds(&rounds, ints_attribute(node, "scan_output_axes", rounds.collected_count, 0, INT32_MIN),
                      ints_attribute(node, "scan_output_directions", rounds.collected_count, 0, 0));
}

/* In opset 8, the first input gives lengths, and all others have a batch in front. */
static void import_batched_scan(const struct onnx_node *node)
{
    struct context *cx = node->cx;
    if (optional_input(node, 0))
        fail_layer(node->layer, FAULT_UNSUPPORTED, "'sequence_lens' is not supported");
    require_rank(node->layer, node_input(node, 1), 1, MAX_RANK);
    struct shape batch = shape_slice(node_input(node, 1)->shape, 0, 1);
    struct vars *results = NEW_ARRAY(cx, struct vars, node->outputs.count);
    for (int64_t item = 0; item < batch.at[0]; item++) {
        struct vars inputs = {0};
        take_steps(node->importer, node->inputs.count + node->outputs.count);
        for (size_t i = 1; i < (size_t)node->inputs.count; i++) {
            struct var *input = node_input(node, i);
            if (!input->shape.count || input->shape.at[0] != batch.at[0])
                refuse_node(node, "'%s' is %s, expected a batch of %" PRId64, input->name,
                            array_text(cx, input), batch.at[0]);
            PUSH(cx, inputs, take_position(node, input, 0, item));
        }
        struct vars outputs = scan(node, inputs, "directions");
        for (int i = 0; i < node->outputs.count; i++)
            PUSH(cx, results[i], outputs.at[i]);
    }
    for (int i = 0; i < node->outputs.count; i++)
        set_output(node, (size_t)i, stack_tensors(node, results[i], 0));
}

static void import_scan(const struct onnx_node *node)
{
    if (node->importer->opset < 9)
        import_batched_scan(node);
    else
        set_outputs(node, scan(node, node->inputs, "scan_input_directions"));
}

static void import_sequence_map(const struct onnx_node *node)
{
    struct rounds rounds = begin_rounds(node, 0, (struct vars){0});
    int length = sequence_input(node, 0).count;
    for (int round = 0; round < length; round++) {
        struct vars arguments = {0};
        EACH (var, input, node->inputs) {
            const struct vars *tensors = sequence_behind(node->importer, input);
            if (tensors && tensors->count != length)
                refuse_node(node, "its sequences have %d and %d tensors", length, tensors->count);
            PUSH(node->cx, arguments, tensors ? tensors->at[round] : input);
        }
        run_round(&rounds, arguments, (struct vars){0});
    }
    for (int i = 0; i < node->outputs.count; i++)
        set_output(node, (size_t)i, new_sequence(node, rounds.collected[i]));
}

const struct onnx_operator onnx_loop_operators[] = {
    {"Loop", import_loop, .takes_any_value = true},
    {"Scan", import_scan, .takes_any_value = true},
    {"SequenceMap", import_sequence_map, .takes_any_value = true},
    {NULL},
};
