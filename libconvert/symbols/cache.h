/* Loaded symbol tables, shared between threads. Each is loaded once, by whoever asks first. */
#pragma once

#include "base/build_id.h"
#include "base/error.h"

#include <sys/stat.h>

struct cache;
struct cache_entry;

struct cache_kind {
    /* Even when it fails, what it leaves in *object is destroyed. */
    pconv_error *(*load)(const void *context, void **object);
    void (*destroy)(void *object);
};

/* Compared as memory. A file that changes gets another key. */
struct cache_key {
    const struct cache_kind *kind;
    struct build_id build_id;
    uint64_t device, inode, size;
    int64_t modified, changed;
    uint64_t variant; /* whatever else the content depends on */
};

/* Copies of a file share a key if they have a build id, which may be NULL. */
struct cache_key cache_key_of_file(const struct cache_kind *kind, const struct stat *status,
                                   const struct build_id *build_id);

MUST_CHECK pconv_error *cache_create(struct cache **cache);
void cache_destroy(struct cache *cache);

/* Sets *object, which stays valid until *entry is released. Failures are not remembered. */
MUST_CHECK pconv_error *cache_get(struct cache *cache, const struct cache_key *key,
                                  const void *context, struct cache_entry **entry, void **object);

/* Accepts NULL. */
void cache_release(struct cache_entry *entry);
