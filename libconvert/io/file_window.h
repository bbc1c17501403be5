/* Reading a large file from front to back through one reused buffer. */
#pragma once

#include "base/text.h"

/* Set the first three members and zero the rest. */
struct window {
    int fd;
    const char *name;
    uint64_t file_size;
    uint64_t start; /* of the buffer, in the file */
    struct text buffer;
};

/* Points to bytes that the file's size covers. They last until the next call. */
MUST_CHECK pconv_error *window_get(struct window *window, uint64_t offset, size_t size,
                                   const uint8_t **bytes);

static inline void window_deinit(struct window *window)
{
    free(window->buffer.data);
}
