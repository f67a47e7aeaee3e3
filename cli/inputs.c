/* Gives the files of `--input` to the compiler. */
#include "cli/cli.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* NULL for no text. A number may be a quotient, as in 1/255, and a single one serves every colour. */
static const double *colour_numbers(const char *option, const char *text, double numbers[COLOURS])
{
    if (!text)
        return NULL;
    int count = read_numbers(text, numbers, COLOURS);
    if (count != 1 && count != COLOURS)
        die(EXIT_USAGE, "expected one number, or three with commas between, for %s; found '%s'", option,
            text);
    for (int i = count; i < COLOURS; i++)
        numbers[i] = numbers[0];
    return numbers;
}

static void read_size(const char *text, clconv_picture *picture)
{
    char *end;
    long long width = strtoll(text, &end, 10);
    long long height = *end == 'x' || *end == 'X' ? strtoll(end + 1, &end, 10) : width;
    if (*end || width < 1 || height < 1 || width > INT_MAX || height > INT_MAX)
        die(EXIT_USAGE, "expected WIDTHxHEIGHT for --size, found '%s'", text);
    picture->resized_width = (int)width;
    picture->resized_height = (int)height;
}

static void bind_picture(const struct arguments *arguments, const char *name, const char *path,
                         struct pixels pixels)
{
    const struct picture_options *options = &arguments->picture;
    double mean[COLOURS];
    double scale[COLOURS];
    clconv_picture picture = {sizeof picture,
                              path,
                              pixels.width,
                              pixels.height,
                              pixels.bytes,
                              .crop = options->crop,
                              .bgr = options->bgr,
                              .mean = colour_numbers("--mean", options->mean, mean),
                              .scale = colour_numbers("--scale", options->scale, scale)};
    if (options->size)
        read_size(options->size, &picture);
    clconvrt_error error;
    require(clconv_bind_picture(arguments->compiler, name, &picture, &error), &error);
}

void bind_inputs(struct arguments *arguments, const char *const *inputs, int count)
{
    const struct picture_options *options = &arguments->picture;
    for (int i = 0; i < count; i++) {
        char *name;
        const char *path = split_input(inputs[i], &name);
        struct bytes file = read_file(path);
        struct pixels pixels = decode_picture(path, file);
        clconvrt_error error;
        if (pixels.bytes)
            bind_picture(arguments, name, path, pixels);
        else
            require(clconv_bind_file(arguments->compiler, name, path, file.data, file.size, &error), &error);
        if (pixels.bytes) {
            free(arguments->photo.bytes);
            arguments->photo = pixels;
            arguments->picture_count++;
        }
        free(file.data);
        free(name);
    }
    if (!arguments->picture_count && (options->size || options->crop || options->mean || options->scale))
        die(EXIT_USAGE, "--size, --crop, --mean and --scale apply to pictures, and no --input is one");
}
