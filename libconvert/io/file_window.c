#include "io/file_window.h"

#include "io/file.h"

#define USUAL_SIZE ((size_t)256 << 10)

pconv_error *window_move(struct window *window, uint64_t offset, size_t size)
{
    size_t wanted = (size_t)MIN(MAX(size, USUAL_SIZE), window->file_size - offset);
    window->size = 0;
    TRY(file_read_piece(window->fd, window->name, offset, wanted, &window->buffer, &window->bytes));
    window->start = offset;
    window->size = wanted;
    return NULL;
}
