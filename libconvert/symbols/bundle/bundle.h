/*
 * A bundle holds the files that were needed to name a recording, each under a role and a key. All
 * members lie in one temporary file, so no name from an archive is ever used as a path.
 */
#pragma once

#include "base/string_pool.h"
#include "base/table.h"
#include "io/output.h"

#include <pthread.h>

struct bundle_member {
    uint32_t role, key; /* in the bundle's strings */
    uint32_t origin;    /* where it was found */
    uint64_t offset, size;
};

struct bundle {
    int spool;
    uint64_t size;
    struct string_pool strings;
    TABLE(struct bundle_member, key) members;
    pthread_mutex_t lock; /* for adding */
};

/* Destroy *bundle whether or not this succeeds. */
MUST_CHECK pconv_error *bundle_create(struct bundle **bundle);
/* Accepts NULL. */
void bundle_destroy(struct bundle *bundle);

/* Copies an open file in, unless the role and key are taken. Any thread may call it. */
MUST_CHECK pconv_error *bundle_add(struct bundle *bundle, const char *role, const char *key,
                                   const char *origin, int fd);
/* NULL if there is none. */
const struct bundle_member *bundle_find(const struct bundle *bundle, const char *role,
                                        const char *key);
/* Makes a file without a name that holds the member. */
MUST_CHECK pconv_error *bundle_extract(const struct bundle *bundle,
                                       const struct bundle_member *member, int *fd);

/* These write and read the .tar.zst file with its manifest. They are in archive.c. */
MUST_CHECK pconv_error *bundle_write(const struct bundle *bundle, const struct output *output);
MUST_CHECK pconv_error *bundle_read(struct bundle *bundle, int fd, const char *path);
