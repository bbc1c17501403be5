#include "io/file_window.h"

#include "io/file.h"

#define USUAL_SIZE ((size_t)128 << 10)

pconv_error *window_get(struct window *window, uint64_t offset, size_t size, const uint8_t **bytes)
{
    struct text *buffer = &window->buffer;
    if (!buffer->data || offset < window->start || offset + size > window->start + buffer->size) {
        size_t wanted = (size_t)MIN(MAX(size, USUAL_SIZE), window->file_size - offset);
        buffer->size = 0;
        TRY_ALLOC(text_room(buffer, wanted));
        TRY(file_read_at(window->fd, window->name, offset, buffer->data, wanted));
        window->start = offset;
        buffer->size = wanted;
    }
    *bytes = (const uint8_t *)buffer->data + (offset - window->start);
    return NULL;
}
