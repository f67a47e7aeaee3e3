/* Matches the values that a caller offers to a source's inputs, and converts them. */
#include "lib/import/import.h"

#include "ir/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

bool has_extension(const char *file_name, const char *extension)
{
    const char *dot = strrchr(file_name, '.');
    return dot && !strcasecmp(dot, extension);
}

static const char *join_names(struct context *cx, const char *const *names, int count)
{
    struct text text = {cx};
    for (int i = 0; i < count; i++)
        text_printf(&text, "%s%s", i ? ", " : "", names[i]);
    return count ? text.bytes : "none";
}

static int position_for(struct context *cx, const struct binding_offer *offer, const char *const *names,
                        int count, struct binding_offer *const *taken)
{
    for (int i = 0; i < count; i++) {
        if (offer->name ? strcmp(names[i], offer->name) != 0 : taken[i] != NULL)
            continue;
        if (taken[i])
            fail(cx, FAULT_INPUT, "input '%s' is given twice", offer->name);
        return i;
    }
    return -1;
}

static _Noreturn void refuse_offer(struct context *cx, const struct binding_offer *offer,
                                   const char *const *names, int count)
{
    if (offer->name)
        fail(cx, FAULT_INPUT, "there is no input named '%s'; the inputs: %s", offer->name,
             join_names(cx, names, count));
    fail(cx, FAULT_INPUT, "%s is one input too many; the inputs: %s",
         offer->picture ? offer->picture->file_name : offer->value->name, join_names(cx, names, count));
}

struct binding_offer **match_offers(struct context *cx, struct binding_offers offers,
                                    const char *const *names, int count)
{
    struct binding_offer **matches = NEW_ARRAY(cx, struct binding_offer *, count);
    for (int named = 1; named >= 0; named--)
        for (int i = 0; i < offers.count; i++) {
            if ((offers.at[i].name != NULL) != named)
                continue;
            int position = position_for(cx, &offers.at[i], names, count, matches);
            if (position >= 0)
                matches[position] = &offers.at[i];
            else if (!offers.may_be_for_later)
                refuse_offer(cx, &offers.at[i], names, count);
        }
    return matches;
}

static bool has_open_dimension(struct shape shape)
{
    return !shape_elements(shape);
}

/* The value, with the extents that the input fixes in place of its own. */
static const struct var *stand_in(struct context *cx, const struct var *value, const struct var *input)
{
    struct shape shape = {0};
    for (int d = 0; d < input->shape.count; d++)
        PUSH(cx, shape, input->shape.at[d] ? input->shape.at[d] : value->shape.at[d]);
    return shapes_equal(shape, value->shape) ? value : new_array(cx, value->name, value->type, shape);
}

const struct var *offered_value(struct context *cx, struct binding_offer *offer, const struct var *input)
{
    if (!offer)
        return NULL;
    if (!offer->value)
        fit_picture(cx, offer, input);
    if (!offer->may_not_fit || shapes_equal(offer->value->shape, input->shape))
        return offer->value;
    if (!has_open_dimension(input->shape))
        return NULL;
    return offer->value->shape.count == input->shape.count ? stand_in(cx, offer->value, input) : offer->value;
}

static bool equals_integer(double real, int64_t integer)
{
    return real == (double)integer && real < 0x1p63 && (int64_t)real == integer;
}

/* A float may be rounded to a narrower float. No other value may change. */
static bool is_kept(enum scalar from, union number given, enum scalar to, union number taken)
{
    if (is_float(from))
        return is_float(to) ? !isinf(taken.f) || isinf(given.f) : equals_integer(given.f, taken.i);
    return is_float(to) ? equals_integer(taken.f, given.i) : taken.i == given.i;
}

static const void *converted(struct context *cx, const struct var *input, const struct var *value)
{
    void *data = arena_alloc(cx, (size_t)array_bytes(input), 1);
    for (int64_t i = 0, count = shape_elements(input->shape); i < count; i++) {
        union number given = load_number(value->type, value->data, i);
        union number taken = convert_number(input->type, value->type, given);
        if (!is_kept(value->type, given, input->type, taken))
            fail(cx, FAULT_INPUT,
                 "input '%s' is %s, but %s is %s, and converting it would change element %" PRId64,
                 input->name, scalar_name(input->type), value->name, scalar_name(value->type), i);
        store_number(input->type, data, i, taken);
    }
    return data;
}

void require_input_shape(struct context *cx, const struct var *input, const struct var *value)
{
    if (!shapes_equal(input->shape, value->shape))
        fail(cx, FAULT_INPUT, "wrong shape: input '%s' is %s, but %s is %s", input->name,
             array_text(cx, input), value->name, array_text(cx, value));
}

const void *data_for_input(struct context *cx, const struct var *input, const struct var *value)
{
    require_input_shape(cx, input, value);
    return input->type == value->type ? value->data : converted(cx, input, value);
}
