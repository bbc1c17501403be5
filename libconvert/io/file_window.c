#include "io/file_window.h"

#include "io/file.h"

#define USUAL_SIZE ((size_t)256 << 10)

pconv_error *window_move(struct window *window, uint64_t offset, size_t size)
{
    size_t wanted = (size_t)MIN(MAX(size, USUAL_SIZE), window->file_size - offset);
    window->buffer.size = 0;
    TRY_ALLOC(text_room(&window->buffer, wanted));
    TRY(file_read_at(window->fd, window->name, offset, window->buffer.data, wanted));
    window->start = offset;
    window->buffer.size = wanted;
    return NULL;
}
