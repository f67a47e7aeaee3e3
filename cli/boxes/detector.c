/* No model says what its outputs mean. Their shapes narrow it down to a few layouts, and their values pick
 * one: classes are whole numbers, and no score is over 1. */
#include "cli/boxes/boxes.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define ADVICE \
    "--head decodes a raw YOLO head, and --then FILE.seg any other; a plan must be compiled with them"

enum { NONE = -1 };

/* The lists count as further columns. */
static const struct layout {
    int columns;
    int lists;
    int first_corner;
    int score;
    int class;
} layouts[] = {
    {4, 1, 0, 4, NONE}, {4, 2, 0, 5, 4}, {4, 2, 0, 4, 5}, {5, 0, 0, 4, NONE}, {5, 1, 0, 4, 5},
    {6, 0, 0, 4, 5},    {6, 0, 2, 1, 0}, {7, 0, 1, 6, 5}, {7, 0, 1, 5, 6},    {7, 0, 3, 2, 1},
};
enum { LAYOUT_COUNT = sizeof layouts / sizeof *layouts };

static bool has_shapes_of(const struct detector *detector, const struct layout *layout)
{
    return detector->columns == layout->columns && detector->list_count == layout->lists;
}

static _Noreturn void refuse_shapes(const clconv_signature *signature)
{
    char *list = NULL;
    size_t size = 0;
    FILE *text = open_memstream(&list, &size);
    for (int i = 0; text && i < signature->output_count; i++) {
        const clconvrt_tensor *output = &signature->outputs[i];
        fprintf(text, "\n  %s: %s[", output->name, clconvrt_type_name(output->type));
        for (int d = 0; d < output->rank; d++)
            fprintf(text, "%s%" PRId64, d ? ", " : "", output->dims[d]);
        fputc(']', text);
    }
    die(EXIT_USAGE,
        "--boxes needs a row of floats for each box, with its corners, score and class, or a list of each. "
        "The outputs are:%s\n" ADVICE,
        text && !fclose(text) ? list : "");
}

static bool is_float(const clconvrt_tensor *tensor)
{
    return tensor->type >= CLCONVRT_F16;
}

/* The largest output, if it is a single table. */
static struct detector find_table(const clconv_signature *signature)
{
    int largest = 0;
    for (int i = 1; i < signature->output_count; i++)
        if (element_count(&signature->outputs[i]) > element_count(&signature->outputs[largest]))
            largest = i;
    const clconvrt_tensor *table = &signature->outputs[largest];
    if (table->rank < 2 || !is_float(table))
        refuse_shapes(signature);
    const int64_t *last = &table->dims[table->rank - 2];
    if (element_count(table) != (size_t)(last[0] * last[1]))
        refuse_shapes(signature);
    return (struct detector){signature->outputs, (size_t)last[0], (int)last[1], largest, .count = NONE};
}

struct detector recognise_detector(const clconv_signature *signature)
{
    struct detector detector = find_table(signature);
    for (int i = 0; i < signature->output_count; i++) {
        size_t elements = element_count(&signature->outputs[i]);
        /* With room for one box, only its lower rank tells the count from a list. */
        bool is_count = elements == 1 && (detector.rows > 1 || signature->outputs[i].rank < 2);
        if (i == detector.table)
            continue;
        if (is_count && detector.count == NONE)
            detector.count = i;
        else if (elements == detector.rows && detector.list_count < MOST_LISTS)
            detector.lists[detector.list_count++] = i;
        else
            refuse_shapes(signature);
    }
    for (int i = 0; i < LAYOUT_COUNT; i++)
        if (has_shapes_of(&detector, &layouts[i]))
            return detector;
    refuse_shapes(signature);
}

static int output_of(const struct detector *detector, int column)
{
    return column < detector->columns ? detector->table : detector->lists[column - detector->columns];
}

static double cell(const struct detector *detector, void **values, size_t row, int column)
{
    if (column == NONE)
        return 0;
    int output = output_of(detector, column);
    size_t at = output == detector->table ? row * (size_t)detector->columns + (size_t)column : row;
    return element_at(detector->outputs[output].type, values[output], at);
}

static size_t used_rows(const struct detector *detector, void **values)
{
    if (detector->count == NONE)
        return detector->rows;
    double count = element_at(detector->outputs[detector->count].type, values[detector->count], 0);
    return (size_t)fmin(fmax(count, 0), (double)detector->rows);
}

static bool has_values_of(const struct detector *detector, void **values, const struct layout *layout)
{
    const double most_score = 1.01; /* after rounding, or quantisation */
    bool fits = is_float(&detector->outputs[output_of(detector, layout->score)]);
    for (size_t row = 0, rows = used_rows(detector, values); fits && row < rows; row++) {
        double class = cell(detector, values, row, layout->class);
        fits = class == floor(class) && class >= INT_MIN && class <= INT_MAX &&
               cell(detector, values, row, layout->score) <= most_score;
    }
    return fits;
}

static const struct layout *layout_of(const struct detector *detector, void **values)
{
    for (int i = 0; i < LAYOUT_COUNT; i++)
        if (has_shapes_of(detector, &layouts[i]) && has_values_of(detector, values, &layouts[i]))
            return &layouts[i];
    die(EXIT_USAGE,
        "output '%s' holds no boxes: expected scores of at most 1, and whole numbers as classes. Check "
        "--mean "
        "and --scale.\n" ADVICE,
        detector->outputs[detector->table].name);
}

/* TensorFlow's detectors put y before x. They alone give a count, and a list of floats for the classes. */
static bool puts_y_first(const struct detector *detector, const struct layout *layout)
{
    return detector->count != NONE && layout->lists == MOST_LISTS &&
           is_float(&detector->outputs[output_of(detector, layout->class)]);
}

struct boxes read_boxes(const struct detector *detector, void **values, double least_score)
{
    const struct layout *layout = layout_of(detector, values);
    int swap = puts_y_first(detector, layout);
    struct boxes boxes = {allocate(detector->rows, sizeof *boxes.at)};
    for (size_t row = 0, rows = used_rows(detector, values); row < rows; row++) {
        struct box box = {.score = cell(detector, values, row, layout->score),
                          .class = (int)cell(detector, values, row, layout->class)};
        /* Rows that only fill the table have no score, or a negative class. */
        bool is_box = box.score > 0 && box.score >= least_score && box.class >= 0;
        for (int i = 0; i < 4; i++) {
            box.corners[i] = cell(detector, values, row, layout->first_corner + (i ^ swap));
            is_box = is_box && isfinite(box.corners[i]);
        }
        if (is_box)
            boxes.at[boxes.count++] = box;
    }
    return boxes;
}
