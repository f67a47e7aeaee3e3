/* A frame and its caption, in a colour for the class. */
#include "cli/boxes/boxes.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { GLYPH_WIDTH = 3, GLYPH_HEIGHT = 5, PIXELS_PER_STROKE = 256 };

/* Light enough to bear black letters. */
static const uint8_t palette[][COLOURS] = {{0, 255, 64},    {255, 96, 96}, {64, 192, 255}, {255, 224, 0},
                                           {255, 128, 255}, {0, 255, 224}, {255, 160, 32}, {176, 160, 255}};
static const uint8_t black[COLOURS];

/* An octal digit for each row, from the top. Any other character is left blank. */
static unsigned glyph_of(char character)
{
    static const char characters[] = "0123456789.-ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    static const uint16_t glyphs[] = {075557, 026227, 071747, 071717, 055711, 074717, 074757, 071122,
                                      075757, 075717, 000002, 000700, 025755, 065656, 034443, 065556,
                                      074647, 074644, 034553, 055755, 072227, 011152, 055655, 044447,
                                      057755, 065555, 025552, 065644, 025563, 065655, 034216, 072222,
                                      055557, 055552, 055775, 055255, 055222, 071247};
    const char *found = strchr(characters, toupper((unsigned char)character));
    return found ? glyphs[found - characters] : 0;
}

static void fill(struct pixels picture, int left, int top, int width, int height, const uint8_t *colour)
{
    for (int y = top < 0 ? 0 : top; y < top + height && y < picture.height; y++)
        for (int x = left < 0 ? 0 : left; x < left + width && x < picture.width; x++)
            memcpy(picture.bytes + ((size_t)y * (size_t)picture.width + (size_t)x) * COLOURS, colour,
                   COLOURS);
}

static void paint_glyph(struct pixels picture, int left, int top, int stroke, unsigned glyph)
{
    for (int dot = GLYPH_WIDTH * GLYPH_HEIGHT - 1; glyph; dot--, glyph >>= 1)
        if (glyph & 1)
            fill(picture, left + dot % GLYPH_WIDTH * stroke, top + dot / GLYPH_WIDTH * stroke, stroke, stroke,
                 black);
}

/* Above the corner, unless the picture ends there. */
static void paint_caption(struct pixels picture, int left, int top, int stroke, const uint8_t *colour,
                          const char *caption)
{
    int height = (GLYPH_HEIGHT + 2) * stroke;
    int advance = (GLYPH_WIDTH + 1) * stroke;
    int length = (int)strnlen(caption, (size_t)(picture.width / advance));
    int width = length * advance + stroke;
    top = top >= height ? top - height : top;
    left = left + width <= picture.width ? left : picture.width - width;
    fill(picture, left, top, width, height, colour);
    for (int i = 0; i < length; i++)
        paint_glyph(picture, left + stroke + i * advance, top + stroke, stroke, glyph_of(caption[i]));
}

void paint_box(struct pixels picture, const struct box *box, const char *caption)
{
    const uint8_t *colour = palette[(size_t)box->class % (sizeof palette / sizeof *palette)];
    int stroke = (int)fmax(1, fmin(picture.width, picture.height) / PIXELS_PER_STROKE);
    int left = (int)lrint(box->corners[0]);
    int top = (int)lrint(box->corners[1]);
    int width = (int)lrint(box->corners[2]) - left;
    int height = (int)lrint(box->corners[3]) - top;
    fill(picture, left, top, width, stroke, colour);
    fill(picture, left, top + height - stroke, width, stroke, colour);
    fill(picture, left, top, stroke, height, colour);
    fill(picture, left + width - stroke, top, stroke, height, colour);
    paint_caption(picture, left, top, stroke, colour, caption);
}
