/* TFLite's comparisons, selects, and operators on bits. */
#include "lib/import/tflite/tflite.h"

#include "lib/ops/view.h"

static struct var *import_comparison(const struct tflite_node *node)
{
    if (!on_integers(node))
        return import_plain_binary(node);
    struct coded first = coded_operand(node, 0);
    return build_coded_comparison(node->layer, (enum opcode)node->variant, first, coded_operand(node, 1));
}

static struct var *import_logical(const struct tflite_node *node)
{
    require_types(node->layer, operand_array(node, 0), ON_BOOL);
    return node->variant == OP_NOT ? build_unary(node->layer, OP_NOT, operand_array(node, 0))
                                   : import_plain_binary(node);
}

static struct var *import_right_shift(const struct tflite_node *node)
{
    struct var *input = operand_array(node, 0);
    return build_shift(node->layer, OP_SHR, input, operand_array(node, 1));
}

/* In the first version, a condition of one dimension chooses whole rows. */
static struct var *import_select(const struct tflite_node *node)
{
    struct var *condition = operand_array(node, 0);
    struct var *yes = recoded_operand(node, 1);
    if (node->variant == 1 && condition->shape.count == 1 && yes->shape.count > 1)
        condition = build_aligned(node->layer, condition, 0, yes->shape.count);
    return build_select(node->layer, condition, yes, recoded_operand(node, 2));
}

const struct tflite_operator tflite_logic_operators[] = {
    {"BITWISE_XOR", import_plain_binary, OP_XOR},
    {"EQUAL", import_comparison, OP_EQ},
    {"GREATER", import_comparison, OP_GT},
    {"GREATER_EQUAL", import_comparison, OP_GE},
    {"LESS", import_comparison, OP_LT},
    {"LESS_EQUAL", import_comparison, OP_LE},
    {"LOGICAL_AND", import_logical, OP_AND},
    {"LOGICAL_NOT", import_logical, OP_NOT},
    {"LOGICAL_OR", import_logical, OP_OR},
    {"NOT_EQUAL", import_comparison, OP_NE},
    {"RIGHT_SHIFT", import_right_shift},
    {"SELECT", import_select, 1},
    {"SELECT_V2", import_select, 2},
    {NULL},
};
