#ifndef LIB_IMPORT_ONNX_PROTOBUF_H
#define LIB_IMPORT_ONNX_PROTOBUF_H

#include "ir/context.h"

#include <protobuf-c/protobuf-c.h>

/* Unpacks a message into the arena. NULL if the bytes are not such a message. */
void *unpack_message(struct context *cx, const ProtobufCMessageDescriptor *type, const void *bytes,
                     size_t size);

struct byte_strings {
    LIST_OF(ProtobufCBinaryData);
};

/* The strings or messages in a field, which may be newer than the `.proto` file of this build. */
struct byte_strings fields_numbered(struct context *cx, const ProtobufCMessage *message, unsigned number);

#endif
