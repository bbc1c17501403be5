/*
 * An input that can be read at any offset, from any thread. Pipes and compressed files are first
 * copied to a spool file, because readers take more than one pass.
 */
#pragma once

#include "base/feedback.h"

#include <sys/types.h>

struct input {
    char *name;   /* for messages */
    char *path;   /* NULL for standard input */
    char *folder; /* where it lies; NULL for standard input */
    int fd;
    uid_t owner;
    uint64_t size;
    int64_t modified; /* wall-clock nanoseconds; 0 for a pipe */
};

/* "-" is standard input. Call input_close whether or not this succeeds. */
MUST_CHECK pconv_error *input_open(struct input *input, const char *path,
                                   struct feedback *feedback);

/* Accepts a zeroed input. */
void input_close(struct input *input);
