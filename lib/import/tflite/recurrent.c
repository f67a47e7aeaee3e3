/* Recurrent layers. */
#include "lib/import/tflite/tflite.h"

const struct tflite_operator tflite_recurrent_operators[] = {{NULL}};
