/* A device's measured rates. A tuning file holds them as one record, whose shape has the figures. */
#ifndef LIB_DRIVER_CALIBRATION_H
#define LIB_DRIVER_CALIBRATION_H

#include "lib/driver/compiler.h"

/* The compiler's target must be resolved, and its device named. */
struct record *calibration_record(clconv_compiler *compiler, const clconv_rates *rates);
/* Corrects the machine model of the compiler's target, if a record has rates for it. */
void apply_calibration(clconv_compiler *compiler);

#endif
