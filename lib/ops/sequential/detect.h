/* The end of a single-shot detector: from its heads to a list of boxes. All arrays are f32, for one picture.
 */
#ifndef LIB_OPS_SEQUENTIAL_DETECT_H
#define LIB_OPS_SEQUENTIAL_DETECT_H

#include "lib/ops/layer.h"

/* Corners [1, N, 4], from `offsets` [1, N, 4 or more] and `anchors` [N, 4], which both give a centre and then
 * a size. Each offset is first divided by one of the four `scales`. */
struct var *build_anchored_boxes(const struct layer *layer, struct var *offsets, struct var *anchors,
                                 const float *scales);

struct detector {
    struct var *boxes;  /* [1, N, 4] */
    struct var *scores; /* [1, N, classes] */
    int64_t most;
    /* If it is 0, all boxes suppress each other by their best scores, and each is listed with its best
     * classes. Otherwise each class is suppressed by itself, and the best of all their survivors are listed.
     */
    int64_t most_per_class;
    int64_t classes_per_box;
    double overlap;
    double least_score; /* which a box must reach */
};

/* There are `most * classes_per_box` rows, the best first, and zeros after the last. */
struct detections {
    struct var *boxes;   /* [1, rows, 4] */
    struct var *classes; /* [1, rows] */
    struct var *scores;  /* [1, rows] */
    struct var *count;   /* [1] */
};

struct detections build_detections(const struct layer *layer, struct detector detector);

#endif
