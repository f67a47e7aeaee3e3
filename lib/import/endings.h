/* Statements that follow a source's own, and give other outputs. */
#ifndef LIB_IMPORT_ENDINGS_H
#define LIB_IMPORT_ENDINGS_H

#include "ir/source.h"

/* sequel.c: the first parameters of the `.seg` function take the outputs, in order. */
void add_sequel(struct context *cx, struct program *program, const struct source *sequel);

enum head_kind { HEAD_NONE, HEAD_AUTO, HEAD_YOLOV5, HEAD_YOLOV8 };
#define HEAD_NAMES "none", "auto", "yolov5", "yolov8"

/* heads.c: a raw head becomes rows of corners, score and class. HEAD_AUTO leaves other outputs alone. */
void finish_head(struct context *cx, struct program *program, enum head_kind kind);

/* true_shapes.c: keeps the outputs, and adds the shape of each whose length depends on the data. */
void add_true_shapes(struct context *cx, struct program *program);

#endif
