/* The protobuf wire format, for fields that are too numerous to pass through protobuf-c quickly. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/text.h"

#include <protobuf-c/protobuf-c.h>

#define MAX_VARINT 10

struct wire_field {
    uint64_t number, value; /* the value of a varint */
    struct cursor bytes;    /* of a field that has a length */
    bool has_length;
};

/* Returns false at the end of the message. A malformed field also sets the cursor's `overrun`. */
bool wire_next(struct cursor *message, struct wire_field *field);

/* Decodes a whole message into the arena. *message is NULL if the bytes are malformed. */
MUST_CHECK pconv_error *wire_unpack(struct cursor bytes,
                                    const ProtobufCMessageDescriptor *descriptor,
                                    struct arena *arena, const void **message);

static inline size_t varint_size(uint64_t number)
{
    return (size_t)(70 - __builtin_clzll(number | 1)) / 7;
}

/* Returns the end of what it wrote. */
static inline uint8_t *put_varint(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    return at;
}

/* The tag and the length that start a nested message, a string or a packed list. */
static inline uint8_t *put_field_head(uint8_t *at, unsigned field, size_t size)
{
    return put_varint(put_varint(at, field << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED), size);
}

/* Appends a field's head and `size` bytes for the caller to fill. NULL when out of memory. */
static inline uint8_t *text_add_field(struct text *text, unsigned field, size_t size)
{
    uint8_t *at = (uint8_t *)text_room(text, (size_t)2 * MAX_VARINT + size);
    if (!at)
        return NULL;
    at = put_field_head(at, field, size);
    text->size = (size_t)(at - (uint8_t *)text->data) + size;
    return at;
}

/* Appends a message as one entry of its parent's repeated field. */
static inline void text_add_message(struct text *text, unsigned field,
                                    const ProtobufCMessage *message)
{
    uint8_t *at = text_add_field(text, field, protobuf_c_message_get_packed_size(message));
    if (at)
        protobuf_c_message_pack(message, at);
}

/* Appends a message's fields to those of the one that the text holds. */
static inline void text_add_packed(struct text *text, const ProtobufCMessage *message)
{
    uint8_t *at = (uint8_t *)text_room(text, protobuf_c_message_get_packed_size(message));
    if (at)
        text->size += protobuf_c_message_pack(message, at);
}

/* Appends only the head, for a field whose content the caller writes separately. */
static inline void text_add_field_head(struct text *text, unsigned field, size_t size)
{
    uint8_t head[2 * MAX_VARINT];
    text_add_bytes(text, head, (size_t)(put_field_head(head, field, size) - head));
}

static inline void text_add_nested(struct text *text, unsigned field, const struct text *content)
{
    text_add_field_head(text, field, content->size);
    text_add_bytes(text, content->data, content->size);
    text->failed |= content->failed;
}
