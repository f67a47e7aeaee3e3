#include "cli/picture.h"

#include <stdio.h> /* jpeglib.h needs it first */

/* Not TurboJPEG: PoCL may link a newer one under the same name, and would be given ours. */
#include <jpeglib.h>
#include <libexif/exif-data.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_MEGAPIXELS = 256, MAX_SCANS = 500 };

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

static void refuse_jpeg(j_common_ptr decoder)
{
    char cause[JMSG_LENGTH_MAX];
    decoder->err->format_message(decoder, cause);
    die(EXIT_USAGE, "%s is a truncated or damaged JPEG file: %s", (const char *)decoder->client_data, cause);
}

/* After a warning, libjpeg would make up the rest of the picture. */
static void refuse_jpeg_warning(j_common_ptr decoder, int level)
{
    if (level < 0)
        refuse_jpeg(decoder);
}

/* A small progressive file can hold enough scans to take hours. */
static void limit_scans(j_common_ptr decoder)
{
    if (((j_decompress_ptr)decoder)->input_scan_number > MAX_SCANS)
        die(EXIT_USAGE, "%s is a damaged JPEG file: it has over %d scans", (const char *)decoder->client_data,
            MAX_SCANS);
}

static struct pixels decode_jpeg(const char *path, struct bytes file)
{
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct decoder = {.err = jpeg_std_error(&errors), .client_data = (char *)path};
    errors.error_exit = refuse_jpeg;
    errors.emit_message = refuse_jpeg_warning;
    jpeg_create_decompress(&decoder);
    decoder.progress = &(struct jpeg_progress_mgr){limit_scans};
    jpeg_mem_src(&decoder, file.data, file.size);
    jpeg_read_header(&decoder, TRUE);
    if (decoder.out_color_space == JCS_CMYK)
        die(EXIT_UNSUPPORTED, "%s is a CMYK picture: save it as RGB", path);
    struct pixels pixels = blank_pixels(path, decoder.image_width, decoder.image_height);
    decoder.out_color_space = JCS_RGB;
    jpeg_start_decompress(&decoder);
    while (decoder.output_scanline < decoder.output_height)
        jpeg_read_scanlines(
            &decoder,
            &(JSAMPROW){pixels.bytes + (size_t)decoder.output_scanline * decoder.output_width * COLOURS}, 1);
    jpeg_finish_decompress(&decoder);
    jpeg_destroy_decompress(&decoder);
    return turn_upright(path, pixels, exif_orientation(file));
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
