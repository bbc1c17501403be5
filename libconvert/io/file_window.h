/* Reading a large file from front to back through one reused buffer. */
#pragma once

#include "base/text.h"

/* Set the first three members and zero the rest. */
struct window {
    int fd;
    const char *name;
    uint64_t file_size;
    uint64_t start; /* of the bytes, in the file */
    const uint8_t *bytes;
    size_t size;
    struct text buffer;
};

/* Refills the buffer with at least `size` bytes from the offset. */
MUST_CHECK pconv_error *window_move(struct window *window, uint64_t offset, size_t size);

/* Points *bytes to a range, which must lie within the file. It is valid until the next call. */
MUST_CHECK static inline pconv_error *window_get(struct window *window, uint64_t offset,
                                                 size_t size, const uint8_t **bytes)
{
    if (UNLIKELY(!window->bytes || offset < window->start ||
                 offset + size > window->start + window->size))
        TRY(window_move(window, offset, size));
    *bytes = window->bytes + (offset - window->start);
    return NULL;
}

static inline void window_deinit(struct window *window)
{
    free(window->buffer.data);
}
