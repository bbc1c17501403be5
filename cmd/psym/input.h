/* Standard input, line by line, for a program that may be queried through a pipe. */
#pragma once

#include "common/arguments.h"

struct line_handler {
    /* The line includes its end, if it has one. One of more than 4 MiB comes in pieces. */
    void (*take)(void *context, const char *line, size_t length);
    /* Called before waiting for more input, and at its end. May be NULL. */
    void (*catch_up)(void *context);
    void *context;
};

/* It also flushes standard output before each wait. */
void read_standard_input(const struct command *command, struct line_handler handler);

/* Returns the memory, or exits if it is NULL. */
void *allocated(void *memory);
