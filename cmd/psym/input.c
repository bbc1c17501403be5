#include "psym/input.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BUFFER_SIZE ((size_t)4 << 20)

void *allocated(void *memory)
{
    if (memory)
        return memory;
    fputs("psym: out of memory\n", stderr);
    exit(EXIT_FAILED);
}

void read_standard_input(const struct command *command, struct line_handler handler)
{
    char *buffer = allocated(malloc(BUFFER_SIZE));
    size_t size = 0;
    for (ssize_t got = 1; got;) {
        got = TEMP_FAILURE_RETRY(read(STDIN_FILENO, buffer + size, BUFFER_SIZE - size));
        if (got < 0)
            fail(command, "standard input: cannot read: %s", strerror(errno));
        char *at = buffer, *limit = buffer + size + got;
        for (char *end; (end = memchr(at, '\n', (size_t)(limit - at))); at = end + 1)
            handler.take(handler.context, at, (size_t)(end + 1 - at));
        if (at < limit && (!got || limit - at == BUFFER_SIZE)) {
            handler.take(handler.context, at, (size_t)(limit - at));
            at = limit;
        }
        memmove(buffer, at, size = (size_t)(limit - at));
        if (handler.catch_up)
            handler.catch_up(handler.context);
        if (fflush(stdout) != 0)
            finish(command, EXIT_FAILED);
    }
    free(buffer);
}
