/* Nearly every change to the bytes of a protobuf message breaks its lengths, and never reaches the importer.
 * So most changes to an ONNX model are made to one field of the unpacked message. */
#include "tests/fuzz/onnx_mutator.h"

#include "ir/table.h"
#include "lib/import/onnx/protobuf.h"

#include <onnx.pb-c.h>
#include <string.h>

struct field {
    const ProtobufCFieldDescriptor *type;
    void *value;
    size_t *count; /* of the list, if it is the last in one */
};

struct mutation {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
    uint64_t random;
    bool done;
    struct {
        LIST_OF(struct field);
    } fields;
};

static size_t below(struct mutation *m, size_t bound)
{
    m->random = hash_mix(m->random, 1);
    return m->random % bound;
}

static size_t value_bytes(ProtobufCType type)
{
    if (type == PROTOBUF_C_TYPE_BYTES)
        return sizeof(ProtobufCBinaryData);
    if (type == PROTOBUF_C_TYPE_STRING || type == PROTOBUF_C_TYPE_MESSAGE)
        return sizeof(void *);
    return type == PROTOBUF_C_TYPE_INT32 || type == PROTOBUF_C_TYPE_ENUM || type == PROTOBUF_C_TYPE_FLOAT ? 4
                                                                                                          : 8;
}

static void collect_fields(struct context *cx, struct mutation *m, ProtobufCMessage *message)
{
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *type = &message->descriptor->fields[i];
        char *values = (char *)message + type->offset;
        void *quantifier = (char *)message + type->quantifier_offset;
        bool repeated = type->label == PROTOBUF_C_LABEL_REPEATED;
        size_t count = repeated                                    ? *(size_t *)quantifier
                       : type->flags & PROTOBUF_C_FIELD_FLAG_ONEOF ? *(uint32_t *)quantifier == type->id
                       : type->quantifier_offset                   ? *(protobuf_c_boolean *)quantifier != 0
                                                                   : *(void **)values != NULL;
        for (size_t at = 0; at < count; at++) {
            void *value = (repeated ? *(char **)values : values) + at * value_bytes(type->type);
            PUSH(cx, m->fields, (struct field){type, value, repeated && at == count - 1 ? quantifier : NULL});
            if (type->type == PROTOBUF_C_TYPE_MESSAGE)
                collect_fields(cx, m, *(ProtobufCMessage **)value);
        }
    }
}

static int64_t awkward_integer(struct mutation *m)
{
    static const int64_t edges[] = {1 << 16, INT32_MAX, INT32_MIN, 1LL << 32, INT64_MAX, INT64_MIN};
    return below(m, 3) ? (int64_t)below(m, 14) - 3 : edges[below(m, COUNT_OF(edges))];
}

static void change_value(struct context *cx, struct mutation *m, struct field field)
{
    enum { GROWTH = 16 };
    static const float floats[] = {0, -1, 1e-40F, 1e30F, __builtin_inff(), __builtin_nanf("")};
    int64_t integer = awkward_integer(m);
    ProtobufCBinaryData *data = field.value;
    if (field.type->type == PROTOBUF_C_TYPE_STRING) {
        size_t length = strlen(*(char **)field.value);
        uint8_t *text = memcpy(arena_alloc(cx, length + GROWTH + 1, 1), *(char **)field.value, length);
        text[LLVMFuzzerMutate(text, length, length + GROWTH)] = 0;
        *(uint8_t **)field.value = text;
    } else if (field.type->type == PROTOBUF_C_TYPE_BYTES) {
        size_t words = data->len / sizeof integer;
        if (words && below(m, 2))
            memcpy(data->data + below(m, words) * sizeof integer, &integer, sizeof integer);
        else if (data->len)
            LLVMFuzzerMutate(data->data, data->len, data->len);
    } else if (field.type->type == PROTOBUF_C_TYPE_FLOAT) {
        *(float *)field.value = floats[below(m, COUNT_OF(floats))];
    } else if (field.type->type != PROTOBUF_C_TYPE_MESSAGE) {
        memcpy(field.value, &integer, value_bytes(field.type->type));
    }
}

/* A message is left out, since it might come to hold itself. */
static void copy_from_sibling(struct mutation *m, struct field field)
{
    size_t start = below(m, (size_t)m->fields.count);
    for (size_t i = 0; i < (size_t)m->fields.count && field.type->type != PROTOBUF_C_TYPE_MESSAGE; i++) {
        struct field other = m->fields.at[(start + i) % (size_t)m->fields.count];
        if (other.type == field.type) {
            memmove(field.value, other.value, value_bytes(field.type->type));
            return;
        }
    }
}

static void repeat_last(struct context *cx, struct field field)
{
    size_t width = value_bytes(field.type->type);
    char **list = (char **)((char *)field.count - field.type->quantifier_offset + field.type->offset);
    char *longer = memcpy(arena_alloc(cx, *field.count + 1, width), *list, *field.count * width);
    memcpy(longer + (*field.count)++ * width, field.value, width);
    *list = longer;
}

static void mutate(struct context *cx, void *argument)
{
    struct mutation *m = argument;
    ProtobufCMessage *model = unpack_message(cx, &onnx__model_proto__descriptor, m->bytes, m->size);
    if (model)
        collect_fields(cx, m, model);
    if (!m->fields.count)
        return;
    struct field field = m->fields.at[below(m, (size_t)m->fields.count)];
    size_t way = below(m, 6);
    if (way == 0 && field.count)
        --*field.count;
    else if (way == 1 && field.count)
        repeat_last(cx, field);
    else if (way < 4)
        copy_from_sibling(m, field);
    else
        change_value(cx, m, field);
    m->done = protobuf_c_message_get_packed_size(model) <= m->capacity;
    if (m->done)
        m->size = protobuf_c_message_pack(model, m->bytes);
}

size_t mutate_onnx(uint8_t *bytes, size_t size, size_t capacity, unsigned seed)
{
    struct context cx = {0};
    struct mutation m = {bytes, size, capacity, seed};
    if (below(&m, 4))
        context_run(&cx, mutate, &m);
    context_release(&cx);
    return m.done ? m.size : LLVMFuzzerMutate(bytes, size, capacity);
}
