/* The options of a custom operator: a FlexBuffer that holds a map of numbers. */
#ifndef LIB_IMPORT_TFLITE_FLEXBUFFER_H
#define LIB_IMPORT_TFLITE_FLEXBUFFER_H

#include "lib/import/tflite/tflite.h"

/* An integer, a float or a bool. `fallback` if it is absent; if that is NaN, the option is required. */
double custom_option(const struct tflite_node *node, const char *key, double fallback);

#endif
