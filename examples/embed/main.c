/* Embeds a model: draws a box, finds its edges on the device, and prints them. From this folder:
 *
 *     clconvc compile edges.seg --target mali-g610 --emit c -o edges
 *     cc main.c edges.c $(pkg-config --cflags --libs clconvrt) -o edges
 */
#include "edges.h"

#include <stdio.h>
#include <stdlib.h>

enum { HEIGHT = 12, WIDTH = 48, MARGIN = 3, WHITE = 255 };
_Static_assert(HEIGHT *WIDTH == EDGES_INPUT0_ELEMENTS, "the sizes are those of edges.seg");

int main(int argc, char **argv)
{
    static uint8_t picture[EDGES_INPUT0_ELEMENTS];
    static float strength[EDGES_OUTPUT0_ELEMENTS];
    for (int row = MARGIN; row < HEIGHT - MARGIN; row++)
        for (int column = MARGIN; column < WIDTH - MARGIN; column++)
            picture[row * WIDTH + column] = WHITE;

    /* With a folder to keep the built program in, later starts are quick. */
    clconvrt_options options = CLCONVRT_OPTIONS_INIT;
    options.cache_folder = argc > 1 ? argv[1] : NULL;
    clconvrt_error error;
    edges_model *model;
    int failed = edges_create(NULL, &options, &model, &error) || edges_run(model, picture, strength, &error);
    edges_free(model);
    if (failed) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }

    for (int at = 0; at < HEIGHT * WIDTH; at++)
        printf("%c%s", strength[at] > 2 * WHITE ? '#' : '.', (at + 1) % WIDTH ? "" : "\n");
    return EXIT_SUCCESS;
}
