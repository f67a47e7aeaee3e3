/* Decoded pixels as the value of an input: its size, its layout and its type. */
#include "lib/import/import.h"
#include "lib/struct_size.h"

#include <inttypes.h>
#include <math.h>

enum { RED, GREEN, BLUE, COLOURS };

struct frame {
    int64_t width;
    int64_t height;
    int64_t channels;
    bool channels_last;
};

static bool may_be_channels(int64_t extent)
{
    return extent == 1 || extent == COLOURS;
}

static _Noreturn void refuse_shape(struct context *cx, const clconv_picture *picture, const struct var *input)
{
    struct text dims = {cx};
    for (int d = 0; d < input->shape.count; d++)
        text_printf(&dims, "%s%s", d ? ", " : "",
                    input->shape.at[d] ? format(cx, "%" PRId64, input->shape.at[d]) : "?");
    fail(
        cx, FAULT_INPUT,
        "%s is a picture, but input '%s' has the shape [%s]: expected height and width, with 1 or 3 channels "
        "either before or after them, in a batch of 1",
        picture->file_name, input->name, text_string(&dims));
}

/* What is open is left at 0. If the channels are open too, they come first, as ONNX has them. */
static struct frame declared_frame(struct context *cx, const clconv_picture *picture, const struct var *input)
{
    int rank = input->shape.count;
    if (rank < 2 || rank > 4 || (rank == 4 && input->shape.at[0] > 1))
        refuse_shape(cx, picture, input);
    const int64_t *dims = input->shape.at + (rank == 4);
    if (rank == 2)
        return (struct frame){dims[1], dims[0], 1};
    bool first = may_be_channels(dims[0]);
    bool last = may_be_channels(dims[2]);
    if (first == last && (first || dims[0]))
        refuse_shape(cx, picture, input);
    return last ? (struct frame){dims[1], dims[0], dims[2], true}
                : (struct frame){dims[2], dims[1], dims[0] ? dims[0] : COLOURS};
}

static struct frame settled_frame(struct context *cx, const clconv_picture *picture, const struct var *input,
                                  bool may_not_fit)
{
    struct frame frame = declared_frame(cx, picture, input);
    bool resized = picture->resized_width;
    if (!frame.width || (resized && may_not_fit))
        frame.width = resized ? picture->resized_width : picture->width;
    if (!frame.height || (resized && may_not_fit))
        frame.height = resized ? picture->resized_height : picture->height;
    if (resized && (frame.width != picture->resized_width || frame.height != picture->resized_height))
        fail(cx, FAULT_INPUT, "input '%s' takes a picture of %" PRId64 "x%" PRId64 ", not of %dx%d",
             input->name, frame.width, frame.height, picture->resized_width, picture->resized_height);
    return frame;
}

static struct shape shape_of_frame(struct context *cx, struct frame frame, int rank)
{
    struct shape shape = {0};
    if (rank == 4)
        PUSH(cx, shape, 1);
    if (rank > 2 && !frame.channels_last)
        PUSH(cx, shape, frame.channels);
    PUSH(cx, shape, frame.height);
    PUSH(cx, shape, frame.width);
    if (frame.channels_last)
        PUSH(cx, shape, frame.channels);
    return shape;
}

/* The source pixels that make one new pixel, along one axis. */
struct taps {
    int64_t first;
    int64_t count;
    double *weights;
};

/* A triangle that widens as the picture shrinks, so that fine detail averages out. `count` new pixels, `step`
 * apart, cover the middle of `extent`. */
static const struct taps *triangle_taps(struct context *cx, int64_t extent, int64_t count, double step)
{
    struct taps *all = NEW_ARRAY(cx, struct taps, count);
    double reach = fmax(1, step);
    for (int64_t i = 0; i < count; i++) {
        struct taps *taps = &all[i];
        double centre = (double)extent / 2 + ((double)i + 0.5 - (double)count / 2) * step;
        taps->first = max64(0, (int64_t)(centre - reach + 0.5));
        taps->count = min64(extent, (int64_t)(centre + reach + 0.5)) - taps->first;
        taps->weights = NEW_ARRAY(cx, double, taps->count);
        double total = 0;
        for (int64_t t = 0; t < taps->count; t++)
            total += taps->weights[t] = fmax(0, 1 - fabs((double)(taps->first + t) + 0.5 - centre) / reach);
        for (int64_t t = 0; t < taps->count; t++)
            taps->weights[t] /= total;
    }
    return all;
}

static void blend_rows(const clconv_picture *picture, struct taps taps, double *row)
{
    int64_t length = (int64_t)picture->width * COLOURS;
    for (int64_t t = 0; t < taps.count; t++)
        for (int64_t i = 0; i < length; i++)
            row[i] = (t ? row[i] : 0) + taps.weights[t] * picture->pixels[(taps.first + t) * length + i];
}

/* Grey is the luma of Rec. 601, as in JPEG. */
static double blend_columns(const double *row, struct taps taps, bool is_grey, int64_t colour)
{
    double sum = 0;
    for (int64_t t = 0; t < taps.count; t++) {
        const double *pixel = row + (taps.first + t) * COLOURS;
        sum += taps.weights[t] *
               (is_grey ? (299 * pixel[RED] + 587 * pixel[GREEN] + 114 * pixel[BLUE]) / 1000 : pixel[colour]);
    }
    return sum;
}

static union number normalised(const clconv_picture *picture, enum scalar type, int64_t channel, double pixel)
{
    double mean = picture->mean ? picture->mean[channel] : type == TYPE_I8 ? 128 : 0;
    double scale = picture->scale ? picture->scale[channel] : is_float(type) ? 1.0 / UINT8_MAX : 1;
    double value = (pixel - mean) * scale;
    if (is_float(type))
        return (union number){.f = value};
    struct interval range = scalar_range(type == TYPE_I64 ? TYPE_I32 : type);
    return (union number){.i = llrint(fmin(fmax(value, (double)range.lo), (double)range.hi))};
}

/* How many of the picture's pixels lie between two of the input's. */
struct steps_in_picture {
    double across;
    double down;
};

static struct steps_in_picture steps_for(const clconv_picture *picture, struct frame frame)
{
    double across = picture->width / (double)frame.width;
    double down = picture->height / (double)frame.height;
    if (picture->crop)
        across = down = fmin(across, down);
    return (struct steps_in_picture){across, down};
}

static const clconv_view *view_of(struct context *cx, const clconv_picture *picture, struct frame frame)
{
    struct steps_in_picture steps = steps_for(picture, frame);
    clconv_view *view = NEW(cx, clconv_view);
    *view = (clconv_view){picture->width,
                          picture->height,
                          (int)frame.width,
                          (int)frame.height,
                          .width = steps.across * (double)frame.width,
                          .height = steps.down * (double)frame.height};
    view->left = (picture->width - view->width) / 2;
    view->top = (picture->height - view->height) / 2;
    return view;
}

void fit_picture(struct context *cx, struct binding_offer *offer, const struct var *input)
{
    const clconv_picture *picture = offer->picture;
    struct frame frame = settled_frame(cx, picture, input, offer->may_not_fit);
    struct var *value =
        new_array(cx, picture->file_name, input->type, shape_of_frame(cx, frame, input->shape.count));
    struct steps_in_picture steps = steps_for(picture, frame);
    const struct taps *columns = triangle_taps(cx, picture->width, frame.width, steps.across);
    const struct taps *rows = triangle_taps(cx, picture->height, frame.height, steps.down);
    double *row = arena_alloc(cx, (size_t)picture->width, COLOURS * sizeof *row);
    void *data = arena_alloc(cx, (size_t)array_bytes(value), 1);
    for (int64_t y = 0; y < frame.height; y++) {
        blend_rows(picture, rows[y], row);
        for (int64_t x = 0; x < frame.width; x++)
            for (int64_t c = 0; c < frame.channels; c++) {
                double pixel =
                    blend_columns(row, columns[x], frame.channels == 1, picture->bgr ? BLUE - c : c);
                int64_t at = frame.channels_last ? (y * frame.width + x) * frame.channels + c
                                                 : (c * frame.height + y) * frame.width + x;
                store_number(value->type, data, at, normalised(picture, value->type, c, pixel));
            }
    }
    value->data = data;
    offer->value = value;
    offer->view = view_of(cx, picture, frame);
}

const clconv_picture *copy_picture(struct context *cx, const clconv_picture *given)
{
    require_struct_size(cx, given, sizeof *given, "clconv_picture");
    if (given->width < 1 || given->height < 1 || !given->pixels || given->resized_width < 0 ||
        given->resized_height < 0 || !given->resized_width != !given->resized_height)
        fail(cx, FAULT_INPUT,
             "a picture needs pixels, and each of its sizes needs both a width and a height");
    clconv_picture *copy = arena_copy(cx, given, 1, sizeof *given);
    copy->file_name = format(cx, "%s", given->file_name ? given->file_name : "the value given");
    copy->pixels = arena_copy(cx, given->pixels, (size_t)given->height, (size_t)given->width * COLOURS);
    copy->mean = given->mean ? arena_copy(cx, given->mean, COLOURS, sizeof(double)) : NULL;
    copy->scale = given->scale ? arena_copy(cx, given->scale, COLOURS, sizeof(double)) : NULL;
    return copy;
}
