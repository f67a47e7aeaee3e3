/* Operators that rank and select. */
#include "lib/import/tflite/tflite.h"

const struct tflite_operator tflite_detection_operators[] = {{NULL}};
