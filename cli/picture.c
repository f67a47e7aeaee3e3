#include "cli/picture.h"

#include <libexif/exif-data.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <turbojpeg.h>

enum { MAX_MEGAPIXELS = 256 };

static struct pixels blank_pixels(const char *path, int64_t width, int64_t height)
{
    if (width * height > MAX_MEGAPIXELS * (int64_t)1000000)
        die(EXIT_UNSUPPORTED, "%s is %dx%d, over the limit of %d megapixels", path, (int)width, (int)height,
            MAX_MEGAPIXELS);
    return (struct pixels){(int)width, (int)height, allocate((size_t)(width * height), COLOURS)};
}

static struct pixels decode_png(const char *path, struct bytes file)
{
    static const png_color white = {UINT8_MAX, UINT8_MAX, UINT8_MAX};
    png_image image = {.version = PNG_IMAGE_VERSION};
    if (png_image_begin_read_from_memory(&image, file.data, file.size)) {
        image.format = PNG_FORMAT_RGB;
        /* Otherwise libpng takes 16-bit samples for linear light, and brightens them. */
        image.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
        struct pixels pixels = blank_pixels(path, image.width, image.height);
        if (png_image_finish_read(&image, &white, pixels.bytes, 0, NULL))
            return pixels;
    }
    die(EXIT_USAGE, "%s is a truncated or damaged PNG file: %s", path, image.message);
}

/* 1 to 8. A camera stores its sensor's rows, and notes here how it was held. */
static int exif_orientation(struct bytes file)
{
    ExifData *exif = exif_data_new_from_data(file.data, (unsigned)file.size);
    const ExifEntry *entry =
        exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : NULL;
    int orientation = entry && entry->size >= sizeof(ExifShort)
                          ? exif_get_short(entry->data, exif_data_get_byte_order(exif))
                          : 1;
    exif_data_unref(exif);
    return orientation;
}

/* Takes over `stored`. */
static struct pixels turn_upright(const char *path, struct pixels stored, int orientation)
{
    if (orientation < 2 || orientation > 8)
        return stored;
    bool transposed = orientation >= 5;
    bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
    bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    struct pixels upright = transposed ? blank_pixels(path, stored.height, stored.width)
                                       : blank_pixels(path, stored.width, stored.height);
    const uint8_t *pixel = stored.bytes;
    for (int row = 0; row < stored.height; row++)
        for (int column = 0; column < stored.width; column++, pixel += COLOURS) {
            size_t x = (size_t)(from_right ? stored.width - 1 - column : column);
            size_t y = (size_t)(from_bottom ? stored.height - 1 - row : row);
            size_t at = transposed ? x * (size_t)upright.width + y : y * (size_t)upright.width + x;
            memcpy(upright.bytes + at * COLOURS, pixel, COLOURS);
        }
    free(stored.bytes);
    return upright;
}

static struct pixels decode_jpeg(const char *path, struct bytes file)
{
    tjhandle decoder = tjInitDecompress();
    int width = 0;
    int height = 0;
    int sampling;
    int colours;
    if (!decoder)
        die(EXIT_UNSUPPORTED, "out of memory while reading %s", path);
    if (!tjDecompressHeader3(decoder, file.data, file.size, &width, &height, &sampling, &colours) && width) {
        if (colours == TJCS_CMYK || colours == TJCS_YCCK)
            die(EXIT_UNSUPPORTED, "%s is a CMYK picture: save it as RGB", path);
        struct pixels pixels = blank_pixels(path, width, height);
        if (!tjDecompress2(decoder, file.data, file.size, pixels.bytes, width, 0, height, TJPF_RGB,
                           TJFLAG_ACCURATEDCT | TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS)) {
            tjDestroy(decoder);
            return turn_upright(path, pixels, exif_orientation(file));
        }
    }
    die(EXIT_USAGE, "%s is a truncated or damaged JPEG file: %s", path, tjGetErrorStr2(decoder));
}

struct pixels decode_picture(const char *path, struct bytes file)
{
    /* A file's name is no guide: browsers and phones save many formats as .jpg. */
    static const struct {
        size_t at;
        const char *mark;
        const char *name;
        struct pixels (*decode)(const char *path, struct bytes file);
    } formats[] = {{0, "\x89PNG", "PNG", decode_png},
                   {0, "\xFF\xD8\xFF", "JPEG", decode_jpeg},
                   {8, "WEBPVP8", "WebP"},
                   {4, "ftyp", "HEIC or AVIF"},
                   {0, "GIF8", "GIF"},
                   {0, "BM", "BMP"},
                   {0, "II*", "TIFF"}};
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        size_t length = strlen(formats[i].mark);
        if (file.size < formats[i].at + length ||
            memcmp((const char *)file.data + formats[i].at, formats[i].mark, length) != 0)
            continue;
        if (!formats[i].decode)
            die(EXIT_UNSUPPORTED, "%s is a %s picture: save it as PNG or JPEG", path, formats[i].name);
        return formats[i].decode(path, file);
    }
    return (struct pixels){0};
}

struct bytes encode_png(struct pixels pixels)
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)pixels.width,
                       .height = (png_uint_32)pixels.height,
                       .format = PNG_FORMAT_RGB};
    png_alloc_size_t size = 0;
    void *data =
        png_image_write_get_memory_size(image, size, 0, pixels.bytes, 0, NULL) ? allocate(size, 1) : NULL;
    if (!data || !png_image_write_to_memory(&image, data, &size, 0, pixels.bytes, 0, NULL))
        die(EXIT_UNSUPPORTED, "cannot make a PNG file of %dx%d: %s", pixels.width, pixels.height,
            image.message);
    return (struct bytes){data, size};
}
