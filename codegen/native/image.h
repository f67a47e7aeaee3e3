#ifndef CODEGEN_NATIVE_IMAGE_H
#define CODEGEN_NATIVE_IMAGE_H

#include "codegen/native/object.h"

/* The object, linked as a `plan_image` and what follows it. `places` gets where each function is, by name. */
struct text link_image(const struct object *object, struct table *places);

#endif
