#include "io/protobuf.h"

bool wire_next(struct cursor *message, struct wire_field *field)
{
    if (!message->left)
        return false;
    uint64_t tag = cursor_uleb(message);
    *field = (struct wire_field){tag >> 3,
                                 .has_length = (tag & 7) == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED};
    if (field->has_length)
        field->bytes = cursor_split(message, cursor_uleb(message));
    else if ((tag & 7) == PROTOBUF_C_WIRE_TYPE_VARINT)
        field->value = cursor_uleb(message);
    else if ((tag & 7) == PROTOBUF_C_WIRE_TYPE_64BIT || (tag & 7) == PROTOBUF_C_WIRE_TYPE_32BIT)
        cursor_take(message, (tag & 7) == PROTOBUF_C_WIRE_TYPE_64BIT ? 8 : 4);
    else
        cursor_fail(message);
    return !message->overrun;
}

struct unpacking {
    struct arena *arena;
    bool lacks_memory;
};

static void *allocate(void *context, size_t size)
{
    struct unpacking *unpacking = context;
    void *block = arena_allocate(unpacking->arena, size);
    unpacking->lacks_memory |= !block;
    return block;
}

static void keep(void *context, void *block)
{
    (void)context, (void)block;
}

pconv_error *wire_unpack(struct cursor bytes, const ProtobufCMessageDescriptor *descriptor,
                         struct arena *arena, const void **message)
{
    struct unpacking unpacking = {arena};
    *message = protobuf_c_message_unpack(
        descriptor, &(ProtobufCAllocator){allocate, keep, &unpacking}, bytes.left, bytes.at);
    return unpacking.lacks_memory ? error_no_memory() : NULL;
}
