/*
 * An input that can be read at any offset, from any thread. Pipes and compressed files are first
 * copied to a spool file, because readers take more than one pass.
 */
#pragma once

#include "base/feedback.h"
#include "base/text.h"

#include <libconvert/job.h>
#include <libconvert/plugin.h>
#include <sys/types.h>

struct pconv_input {
    char *name;   /* for messages */
    char *path;   /* NULL for standard input */
    char *folder; /* the folder that holds it; NULL for standard input */
    int fd;
    uid_t owner;
    void *format_context;
    uint64_t size;
    uint64_t packed_size; /* 0 unless it came compressed */
    int64_t modified;     /* wall-clock nanoseconds; 0 for a pipe */
    bool is_in_place;     /* `fd` is the original file, which others could change */
};

/* After any of these four, call input_close whether or not it succeeded. */

MUST_CHECK pconv_error *input_open_fd(pconv_input *input, int fd, const char *name,
                                      struct feedback *feedback);
MUST_CHECK pconv_error *input_open_callback(pconv_input *input, pconv_read_fn *callback,
                                            void *context, const char *name,
                                            struct feedback *feedback);
/* "-" is standard input. */
MUST_CHECK pconv_error *input_open(pconv_input *input, const char *path, struct feedback *feedback);
/* For a pipe whose content has already been read into the file `copy`. */
MUST_CHECK pconv_error *input_open_copy(pconv_input *input, const char *path, int copy,
                                        struct feedback *feedback);

/* The head of an input is this many of its first bytes. Formats are recognized by it. */
#define HEAD_SIZE ((size_t)64 << 10)

/* Replaces the text with the start of the input. */
MUST_CHECK pconv_error *input_read_head(const pconv_input *input, struct text *head);

/* Fails if the file has changed since it was opened, as we may have read a mix of two versions. */
MUST_CHECK pconv_error *input_check_unchanged(const pconv_input *input);

/* Accepts a zeroed input. */
void input_close(pconv_input *input);
