#include "cli/boxes/boxes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct detection prepare_detection(const struct arguments *arguments)
{
    const double usual_least_score = 0.25;
    const char *least = arguments->least_score;
    if (arguments->picture_count != 1)
        die(EXIT_USAGE, "--boxes draws on one picture, and --input gives %d", arguments->picture_count);
    struct detection detection = {.least_score = usual_least_score};
    if (least && (!read_numbers(least, &detection.least_score, 1) || detection.least_score < 0 ||
                  detection.least_score > 1))
        die(EXIT_USAGE, "expected a number from 0 to 1 for --min-score, found '%s'", least);
    detection.detector = recognise_detector(clconv_describe(arguments->compiler));
    if (arguments->labels)
        detection.labels = read_labels(arguments->labels);
    return detection;
}

/* Corners are pixels of the input, or else shares of its sides, which may stick out a little. */
static bool are_shares(struct boxes boxes)
{
    const double most_share = 2;
    for (size_t i = 0; i < boxes.count; i++)
        for (int corner = 0; corner < 4; corner++)
            if (fabs(boxes.at[i].corners[corner]) > most_share)
                return false;
    return true;
}

static void move_to_picture(struct boxes boxes, const clconv_view *view)
{
    bool in_shares = are_shares(boxes);
    const double starts[] = {view->left, view->top};
    const double scales[] = {view->width / (in_shares ? 1 : view->input_width),
                             view->height / (in_shares ? 1 : view->input_height)};
    const double ends[] = {view->picture_width, view->picture_height};
    for (size_t i = 0; i < boxes.count; i++)
        for (int axis = 0; axis < 2; axis++) {
            double *corners = boxes.at[i].corners;
            double one = fmin(fmax(starts[axis] + corners[axis] * scales[axis], 0), ends[axis]);
            double other = fmin(fmax(starts[axis] + corners[axis + 2] * scales[axis], 0), ends[axis]);
            corners[axis] = fmin(one, other);
            corners[axis + 2] = fmax(one, other);
        }
}

static int best_first(const void *left, const void *right)
{
    const struct box *a = left;
    const struct box *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    for (int i = 0; i < 4; i++)
        if (a->corners[i] != b->corners[i])
            return a->corners[i] < b->corners[i] ? -1 : 1;
    return (a->class > b->class) - (a->class < b->class);
}

/* A model may fill its unused rows with copies of one box. */
static void sort_without_repeats(struct boxes *boxes)
{
    qsort(boxes->at, boxes->count, sizeof *boxes->at, best_first);
    size_t kept = 0;
    for (size_t i = 0; i < boxes->count; i++)
        if (!kept || best_first(&boxes->at[kept - 1], &boxes->at[i]))
            boxes->at[kept++] = boxes->at[i];
    boxes->count = kept;
}

/* NULL if it has none. */
static const char *label_of(const struct detection *detection, const struct box *box)
{
    return (size_t)box->class < detection->labels.count ? detection->labels.names[box->class] : NULL;
}

struct bytes draw_detection(struct detection *detection, const struct arguments *arguments, void **values)
{
    struct boxes boxes = read_boxes(&detection->detector, values, detection->least_score);
    move_to_picture(boxes, clconv_describe(arguments->compiler)->view);
    sort_without_repeats(&boxes);
    detection->boxes = boxes;
    /* The best is painted last, over the others. */
    for (size_t i = boxes.count; i--;) {
        const struct box *box = &boxes.at[i];
        const char *label = label_of(detection, box);
        if (arguments->labels && !label)
            die(EXIT_USAGE, "%s has %zu lines of labels, but a box has class %d", arguments->labels,
                detection->labels.count, box->class);
        char *caption = label ? string_printf("%s %.2f", label, box->score)
                              : string_printf("%d %.2f", box->class, box->score);
        paint_box(arguments->photo, box, caption);
        free(caption);
    }
    return encode_png(arguments->photo);
}

static void print_json_box(const struct box *box, const char *label)
{
    const double *at = box->corners;
    printf(
        "{\"class\": %d, \"score\": %.6g, \"left\": %.1f, \"top\": %.1f, \"right\": %.1f, \"bottom\": %.1f",
        box->class, box->score, at[0], at[1], at[2], at[3]);
    if (label) {
        fputs(", \"label\": ", stdout);
        print_json_string(label);
    }
    putchar('}');
}

void print_detection(struct detection detection, bool as_json)
{
    printf(as_json ? "{\"boxes\": [" : "class  score   left    top  right bottom%s\n",
           detection.labels.names ? "  label" : "");
    for (size_t i = 0; i < detection.boxes.count; i++) {
        const struct box *box = &detection.boxes.at[i];
        const char *label = label_of(&detection, box);
        if (as_json) {
            fputs(i ? ", " : "", stdout);
            print_json_box(box, label);
        } else {
            printf("%5d %6.3f %6.0f %6.0f %6.0f %6.0f%s%s\n", box->class, box->score, box->corners[0],
                   box->corners[1], box->corners[2], box->corners[3], label ? "  " : "", label ? label : "");
        }
    }
    fputs(as_json ? "]}\n" : "", stdout);
    free(detection.boxes.at);
    free_labels(detection.labels);
}
