/* The copies of files that prec has enclosed in a recording. Any thread may ask for one. */
#pragma once

#include "base/build_id.h"
#include "base/feedback.h"
#include "base/vec.h"
#include "events/prec_abi.h"

#include <pthread.h>

struct enclosed_file {
    struct enclosure_head head; /* in our byte order */
    char *path;                 /* as its process saw it */
    char *name;                 /* for messages */
    uint64_t offset;            /* of the compressed content */
    int fd;                     /* of the unpacked copy, once there is one; else -1 */
};

struct enclosed {
    int fd; /* of the recording */
    VEC(struct enclosed_file) files;
    pthread_mutex_t lock;
};

/* Where the feature section lies. */
struct enclosing_section {
    int fd;
    const char *name;
    uint64_t offset, size;
    bool swap;
};

/* Leaves *enclosed NULL if the section is not prec's. Destroy it whether or not this succeeds. */
MUST_CHECK pconv_error *enclosed_read(struct enclosing_section section, struct feedback *feedback,
                                      struct enclosed **enclosed);

/* These accept NULL for `enclosed`, and return NULL if it has no such file. */
struct enclosed_file *enclosed_by_build_id(const struct enclosed *enclosed,
                                           enum enclosure_role role, const struct build_id *id);
struct enclosed_file *enclosed_by_inode(const struct enclosed *enclosed, uint64_t inode,
                                        uint32_t generation, const char *path);
struct enclosed_file *enclosed_by_pid(const struct enclosed *enclosed, enum enclosure_role role,
                                      int32_t pid);
void enclosed_destroy(struct enclosed *enclosed);

/* Sets *fd to a new descriptor for the content. */
MUST_CHECK pconv_error *enclosed_open(struct enclosed *enclosed, struct enclosed_file *file,
                                      int *fd);
