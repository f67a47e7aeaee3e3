/* `run --boxes`: what a detector found, as a list and as a picture. */
#ifndef CLI_BOXES_BOXES_H
#define CLI_BOXES_BOXES_H

#include "cli/cli.h"

struct box {
    double corners[4]; /* left, top, right and bottom */
    double score;
    int class;
};

struct boxes {
    struct box *at;
    size_t count;
};

enum { MOST_LISTS = 2 };

/* Which outputs hold a detector's results. A box has a row of the table, and an element of each list. */
struct detector {
    const clconvrt_tensor *outputs;
    size_t rows;
    int columns;
    int table;
    int lists[MOST_LISTS];
    int list_count;
    int count; /* the output that tells how many rows are used, or -1 */
};

/* detector.c: these two exit if the outputs' shapes, or their values, are not a detector's. */
struct detector recognise_detector(const clconv_signature *signature);
/* In the detector's own units. The caller frees them. */
struct boxes read_boxes(const struct detector *detector, void **values, double least_score);

/* painting.c */
void paint_box(struct pixels picture, const struct box *box, const char *caption);

/* boxes.c: it is prepared before a run, so that a mistake shows at once. */
struct detection {
    struct detector detector;
    double least_score;
    struct labels labels;
    struct boxes boxes; /* the best first, in the picture's pixels */
};

struct detection prepare_detection(const struct arguments *arguments);
/* Notes the boxes, and paints them on the arguments' picture. Returns that as a PNG file, to be freed. */
struct bytes draw_detection(struct detection *detection, const struct arguments *arguments, void **values);
/* Takes over `detection`. */
void print_detection(struct detection detection, bool as_json);

#endif
