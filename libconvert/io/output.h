/*
 * An output file that appears under its name only when it is whole. Until then it has no name,
 * where the file system allows that, so even a killed process leaves nothing behind. Pipes,
 * devices and standard output ("-") are written in place.
 */
#pragma once

#include "base/error.h"
#include "io/temporaries.h"

#include <libconvert/profile.h>

struct output {
    char *name;                  /* for messages */
    char *target;                /* the final path, links followed; NULL when written in place */
    struct temporary *temporary; /* the temporary name, from when the file gets one */
    struct temporary *spent;     /* the same after the rename, kept until it is safe to free */
    mode_t mode;                 /* before the umask */
    int fd;
    pconv_write_fn *callback; /* instead of the descriptor, or NULL */
    void *context;
};

/*
 * Returns the descriptor that a name such as "-" or /dev/fd/3 stands for, or -1. Such an output is
 * written through the descriptor, even if that leads to a regular file.
 */
int descriptor_named(const char *path);

/* The path that an output would replace. Free *target whether or not this succeeds. */
MUST_CHECK pconv_error *output_target_of(const char *path, char **target);

/* Call output_close whether or not this succeeds. */
MUST_CHECK pconv_error *output_open(struct output *output, const char *path);

/* The same for a file that only its owner may read. */
MUST_CHECK pconv_error *output_open_private(struct output *output, const char *path);
/* The same for a private file that replaces whatever has the name, and follows no link there. */
MUST_CHECK pconv_error *output_open_entry(struct output *output, const char *path);
MUST_CHECK pconv_error *output_open_callback(struct output *output, pconv_write_fn *callback,
                                             void *context);

MUST_CHECK pconv_error *output_write(const struct output *output, const void *bytes, size_t size);

/* Closes the file and gives it a temporary name. After this only the rename is left to fail. */
MUST_CHECK pconv_error *output_finish(struct output *output);

/* Renames a finished output into place. The caller must hold a grace (io/temporaries.h). */
MUST_CHECK pconv_error *output_rename(struct output *output);

/* Finishes and renames a single output. */
MUST_CHECK pconv_error *output_publish(struct output *output);

/* The same, but a file that it replaces moves to `old_path`, unless that file is empty. */
MUST_CHECK pconv_error *output_publish_keeping(struct output *output, const char *old_path);

/* Discards whatever was not published. Accepts a zeroed output. */
void output_close(struct output *output);
