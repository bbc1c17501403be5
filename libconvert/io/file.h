/* Reading and writing descriptors. `name` is only for messages. */
#pragma once

#include "base/text.h"
#include "base/wall_time.h"

#include <sys/stat.h>

/* For an int that holds a descriptor or -1. */
#define AUTO_CLOSE SCOPED(file_close)

void file_close(int *fd);

/* Opens a regular file, and never a FIFO or a device. Returns -1 and sets errno on failure. */
int file_open_regular(const char *path, struct stat *status);

static inline bool file_is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Both tell a file from an earlier one with its inode number. Not every file system has them. */
bool file_get_generation(int fd, uint32_t *generation);
bool file_get_creation_time(int fd, struct timespec *created);

/* The latest time at which the content may have been written. `path` is its original name. */
struct timespec file_time_written(const struct stat *status, const char *path);

/* Whether the file is this user's, and nobody else may write it. */
bool file_is_ours_alone(const struct stat *status);

/* Appends a key that identifies a file by its inode. With a name, it identifies that entry of a
 * folder. */
void file_add_key(struct text *key, const struct stat *status, const char *name);
/* Adds the key of the path's entry in its folder. Adds nothing if there is no such folder. */
void file_add_entry_key(struct text *key, const char *path);

/* Reads until `size` bytes or the end of the file, and sets *got. */
MUST_CHECK pconv_error *file_read_some(int fd, const char *name, uint64_t offset, void *buffer,
                                       size_t size, size_t *got);

/* Reads exactly `size` bytes. Fewer is an error, because it means that the file has shrunk. */
MUST_CHECK pconv_error *file_read_at(int fd, const char *name, uint64_t offset, void *buffer,
                                     size_t size);

/* The same into a buffer that is reused. *bytes is valid until the buffer changes. */
MUST_CHECK pconv_error *file_read_piece(int fd, const char *name, uint64_t offset, size_t size,
                                        struct text *buffer, const uint8_t **bytes);

/* Fails unless the file still has this size and this time of modification. */
MUST_CHECK pconv_error *file_check_unchanged(int fd, const char *name, uint64_t size,
                                             int64_t modified);

/* Appends everything from the descriptor's position on. */
MUST_CHECK pconv_error *file_read_rest(int fd, const char *name, struct text *content);

/* Appends all of a regular file. */
MUST_CHECK pconv_error *file_load(const char *path, struct text *content);

MUST_CHECK pconv_error *file_write(int fd, const char *name, const void *bytes, size_t size);

/* Creates the missing folders in the path, up to its last slash. */
MUST_CHECK pconv_error *file_create_folders(const char *path, mode_t mode);

/* Creates a spool: a temporary file under TMPDIR that has no name, so it cannot be left behind. */
MUST_CHECK pconv_error *file_create_spool(int *fd);

#define SPOOL_NAME "a temporary file (TMPDIR sets its folder)"
