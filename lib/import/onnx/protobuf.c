#include "lib/import/onnx/protobuf.h"

enum { MAX_MESSAGE_DEPTH = 64, MAX_MESSAGES = 2000000 };

struct wire {
    const uint8_t *at;
    const uint8_t *end;
};

static bool read_varint(struct wire *wire, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; shift < 64 && wire->at < wire->end; shift += 7) {
        *value |= (uint64_t)(*wire->at & 0x7F) << shift;
        if (!(*wire->at++ & 0x80))
            return true;
    }
    return false;
}

struct field {
    unsigned number;
    bool is_prefixed;
    struct wire contents; /* nothing for a varint */
};

static bool read_field(struct wire *wire, struct field *field)
{
    uint64_t key;
    uint64_t number = 0;
    if (!read_varint(wire, &key) || key > UINT32_MAX)
        return false;
    unsigned kind = key & 7;
    bool prefixed = kind == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    if ((prefixed || kind == PROTOBUF_C_WIRE_TYPE_VARINT) && !read_varint(wire, &number))
        return false;
    uint64_t length = prefixed                             ? number
                      : kind == PROTOBUF_C_WIRE_TYPE_64BIT ? 8
                      : kind == PROTOBUF_C_WIRE_TYPE_32BIT ? 4
                                                           : 0;
    if (length > (uint64_t)(wire->end - wire->at))
        return false;
    *field = (struct field){(unsigned)(key >> 3), prefixed, {wire->at, wire->at + length}};
    wire->at += length;
    return true;
}

/* protobuf-c recurses without a limit, and unpacks a message of two bytes into hundreds, so the depth and the
 * messages are counted first. False if the bytes are malformed. */
static bool check_nesting(struct context *cx, const ProtobufCMessageDescriptor *type, struct wire wire,
                          int depth, int *messages)
{
    if (++*messages > MAX_MESSAGES)
        fail(cx, FAULT_UNSUPPORTED, "the file is over the limit of %d Protocol Buffers messages",
             MAX_MESSAGES);
    if (depth > MAX_MESSAGE_DEPTH)
        fail(cx, FAULT_UNSUPPORTED, "the file's messages nest over the limit of %d levels",
             MAX_MESSAGE_DEPTH);
    while (wire.at < wire.end) {
        struct field field;
        if (!read_field(&wire, &field))
            return false;
        const ProtobufCFieldDescriptor *known = protobuf_c_message_descriptor_get_field(type, field.number);
        if (field.is_prefixed && known && known->type == PROTOBUF_C_TYPE_MESSAGE &&
            !check_nesting(cx, known->descriptor, field.contents, depth + 1, messages))
            return false;
    }
    return true;
}

static void *allocate(void *cx, size_t size)
{
    return arena_alloc(cx, size, 1);
}

static void keep(void *cx, void *block)
{
    (void)cx;
    (void)block;
}

void *unpack_message(struct context *cx, const ProtobufCMessageDescriptor *type, const void *bytes,
                     size_t size)
{
    if (size > INT32_MAX)
        fail(cx, FAULT_UNSUPPORTED,
             "the file is over the limit of 2 GiB for Protocol Buffers: save the weights as external data");
    int messages = 0;
    if (!size || !check_nesting(cx, type, (struct wire){bytes, (const uint8_t *)bytes + size}, 0, &messages))
        return NULL;
    return protobuf_c_message_unpack(type, &(ProtobufCAllocator){allocate, keep, cx}, size, bytes);
}

struct byte_strings fields_numbered(struct context *cx, const ProtobufCMessage *message, unsigned number)
{
    uint8_t *bytes = arena_alloc(cx, protobuf_c_message_get_packed_size(message), 1);
    struct wire wire = {bytes, bytes + protobuf_c_message_pack(message, bytes)};
    struct byte_strings found = {0};
    for (struct field field; read_field(&wire, &field);)
        if (field.number == number && field.is_prefixed)
            PUSH(cx, found,
                 (ProtobufCBinaryData){(size_t)(field.contents.end - field.contents.at),
                                       bytes + (field.contents.at - bytes)});
    return found;
}
