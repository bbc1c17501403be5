/*
 * The file that a recording is written to, and its delivery to the path or pipe that was asked for.
 */
#pragma once

#include "io/output.h"

/* A zeroed one is closed. */
struct store {
    struct output output;
    char *old_path; /* where the previous file goes; NULL for an output that has no name */
    int fd;         /* of the output's file, or of a temporary one */
    bool is_spool;  /* because the output cannot seek */
    bool is_published;
};

/* Call store_close whether or not this succeeds. */
MUST_CHECK pconv_error *store_open(struct store *store, const char *path);
/* Sets *written even if it fails. That may be NULL. */
MUST_CHECK pconv_error *store_write(const struct store *store, uint64_t offset, const void *bytes,
                                    size_t size, size_t *written);
/* Gives the file its name while it still grows. From then on, closing keeps it. */
MUST_CHECK pconv_error *store_publish(struct store *store);
/* Delivers the first `size` bytes. */
MUST_CHECK pconv_error *store_finish(struct store *store, uint64_t size);
void store_close(struct store *store);
