/* A model's inputs, and the settling of their open dimensions. Those have no names but `INPUT.POSITION`. */
#include "lib/import/tflite/tflite.h"

#include <inttypes.h>
#include <string.h>

struct dimensions {
    struct table used; /* the names of all that are open in the file */
    struct text open;  /* a `-D` option for each */
};

/* 0 if `-D` does not set it. */
static int64_t defined_extent(const struct tflite_importer *im, const char *name)
{
    struct defines defines = im->source->text.defines;
    for (int i = defines.count - 1; i >= 0; i--) {
        if (strcmp(defines.at[i].name, name) != 0)
            continue;
        if (defines.at[i].value < 1)
            fail(im->cx, FAULT_INPUT, "dimension %s must be at least 1, not %" PRId64, name,
                 defines.at[i].value);
        return defines.at[i].value;
    }
    return 0;
}

/* What nothing settles keeps the size in the file, as in TFLite's own runtime. */
static struct shape input_shape(struct tflite_importer *im, struct dimensions *dimensions, int64_t index,
                                struct binding_offer *offer)
{
    struct context *cx = im->cx;
    const struct tflite_tensor *tensor = tensor_at(im, index);
    struct shape shape = declared_shape(im, index);
    struct shape signature = declared_signature(im, index);
    struct var fixed = {.name = tensor->name, .type = tensor->type, .shape = copy_shape(cx, shape)};
    const char *names[MAX_RANK] = {0};
    require_extents(cx, shape, tensor->name);
    for (int d = 0; d < min64(shape.count, signature.count); d++) {
        if (signature.at[d] >= 0)
            continue;
        names[d] = format(cx, "%s.%d", tensor->name, d);
        table_visit(&dimensions->used, names[d]);
        text_printf(&dimensions->open, " -D %.100s=N", names[d]);
        fixed.shape.at[d] = defined_extent(im, names[d]);
    }
    const struct var *given = offered_value(cx, offer, &fixed);
    for (int d = 0; d < shape.count; d++) {
        if (fixed.shape.at[d] || !names[d])
            shape.at[d] = fixed.shape.at[d];
        else if (given && given->shape.count == shape.count)
            shape.at[d] = given->shape.at[d];
    }
    return shape;
}

static void require_known_names(const struct tflite_importer *im, const struct dimensions *dimensions)
{
    const struct source *source = &im->source->text;
    for (int i = 0; i < source->defines.count; i++)
        if (!table_number(&dimensions->used, source->defines.at[i].name))
            fail(im->cx, FAULT_INPUT, "%s has no open dimension named '%s'; %s%s", source->name,
                 source->defines.at[i].name,
                 dimensions->open.size ? "it takes" : "a TFLite model's are named INPUT.POSITION",
                 text_string(&dimensions->open));
}

void declare_inputs(struct tflite_importer *im)
{
    struct context *cx = im->cx;
    struct shape indices = im->graph->inputs;
    struct dimensions dimensions = {{cx, .by_text = true}, {cx}};
    const char **names = NEW_ARRAY(cx, const char *, indices.count);
    for (int i = 0; i < indices.count; i++)
        names[i] = tensor_name(im, indices.at[i]);
    struct binding_offer **offers = match_offers(cx, im->source->offers, names, indices.count);
    for (int i = 0; i < indices.count; i++) {
        struct tflite_tensor *tensor = tensor_at(im, indices.at[i]);
        tensor->array =
            new_array(cx, names[i], tensor->type, input_shape(im, &dimensions, indices.at[i], offers[i]));
        const struct var *given = offered_value(cx, offers[i], tensor->array);
        if (shape_elements(tensor->array->shape))
            PUSH(cx, im->program->params, tensor->array);
        else if (given)
            require_input_shape(cx, tensor->array, given);
        table_put(&im->known.offers, tensor->array, given);
    }
    require_known_names(im, &dimensions);
}
