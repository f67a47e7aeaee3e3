/* PNG and JPEG files. Only `clconvc` links their libraries. On a failure these print the cause and exit. */
#ifndef CLI_PICTURE_H
#define CLI_PICTURE_H

#include "cli/common.h"

enum { COLOURS = 3 };

/* Rows from the top, with a red, a green and a blue byte for each pixel. */
struct pixels {
    int width;
    int height;
    uint8_t *bytes;
};

/* Upright, and over white where it is transparent. `bytes` is NULL if the file is no picture. */
struct pixels decode_picture(const char *path, struct bytes file);
/* The caller frees it. */
struct bytes encode_png(struct pixels pixels);

#endif
