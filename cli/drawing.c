/* `run --picture`: an output as a PNG file. */
#include "cli/cli.h"

#include <math.h>
#include <stdlib.h>

struct drawing prepare_drawing(const struct arguments *arguments, const clconvrt_tensor *output)
{
    if (!element_count(output))
        die(EXIT_USAGE, "output '%s' is empty, so it is not a picture", output->name);
    const int64_t *dims = output->dims;
    int rank = output->rank;
    for (; rank > 2 && dims[0] == 1; rank--)
        dims++;
    struct drawing drawing = {.bgr = arguments->picture.bgr};
    if (rank == 2 || (rank == 3 && dims[2] == 1)) {
        drawing.column_step = 1;
    } else if (rank == 3 && dims[2] == COLOURS) {
        drawing.column_step = COLOURS;
        drawing.colour_step = 1;
    } else if (rank == 3 && dims[0] == COLOURS) {
        dims++;
        drawing.column_step = 1;
        drawing.colour_step = (size_t)(dims[0] * dims[1]);
    } else {
        die(EXIT_USAGE,
            "output '%s' is not a picture: expected height and width, with 1 or 3 channels before or after "
            "them",
            output->name);
    }
    drawing.height = (int)dims[0];
    drawing.width = (int)dims[1];

    const char *range = arguments->picture.range;
    if (range && (read_numbers(range, drawing.range, 2) != 2 || drawing.range[0] == drawing.range[1]))
        die(EXIT_USAGE, "expected BLACK,WHITE, two different numbers, for --range; found '%s'", range);
    if (!range && (output->type == CLCONVRT_U8 || output->type == CLCONVRT_I8)) {
        drawing.range[0] = output->type == CLCONVRT_U8 ? 0 : INT8_MIN;
        drawing.range[1] = drawing.range[0] + UINT8_MAX;
    }
    return drawing;
}

static void find_range(double range[2], const clconvrt_tensor *output, const void *values)
{
    range[0] = INFINITY;
    range[1] = -INFINITY;
    for (size_t i = 0, count = element_count(output); i < count; i++) {
        double value = element_at(output->type, values, i);
        range[0] = isfinite(value) ? fmin(range[0], value) : range[0];
        range[1] = isfinite(value) ? fmax(range[1], value) : range[1];
    }
}

struct bytes draw(struct drawing drawing, const clconvrt_tensor *output, const void *values)
{
    if (drawing.range[0] == drawing.range[1])
        find_range(drawing.range, output, values);
    size_t count = (size_t)drawing.width * (size_t)drawing.height;
    struct pixels pixels = {drawing.width, drawing.height, allocate(count, COLOURS)};
    for (size_t i = 0; i < count; i++)
        for (size_t c = 0; c < COLOURS; c++) {
            size_t at = i * drawing.column_step + (drawing.bgr ? COLOURS - 1 - c : c) * drawing.colour_step;
            double level = (element_at(output->type, values, at) - drawing.range[0]) /
                           (drawing.range[1] - drawing.range[0]);
            /* fmax makes NaN black. */
            pixels.bytes[i * COLOURS + c] = (uint8_t)lrint(fmin(fmax(level, 0), 1) * UINT8_MAX);
        }
    struct bytes file = encode_png(pixels);
    free(pixels.bytes);
    return file;
}
