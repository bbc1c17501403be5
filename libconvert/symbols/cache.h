/* Loaded symbol tables, shared between threads. Each is loaded once, by whoever asks first. */
#pragma once

#include "base/build_id.h"
#include "base/error.h"

#include <libconvert/cache.h>
#include <sys/stat.h>

struct cache_entry;

struct cache_kind {
    /* Even when it fails, what it leaves in *object is destroyed. */
    pconv_error *(*load)(const void *context, void **object);
    void (*destroy)(void *object);
    /* Returns the object's size in bytes. Only called while nobody uses the object. */
    size_t (*measure)(const void *object);
    /*
     * For a file that has been appended to, this builds a new object from the earlier one and the
     * new bytes. It leaves *object NULL if the file has changed in another way. May be NULL.
     */
    pconv_error *(*extend)(const void *context, const void *earlier, void **object);
};

/* Compared as memory. A file that changes gets another key. */
struct cache_key {
    const struct cache_kind *kind;
    struct build_id build_id;
    uint64_t device, inode;

    /* Keys that differ only from here on are versions of one file. */
    uint64_t size;
    int64_t modified, changed;
    uint64_t variant; /* whatever else the content depends on */
};

/* Copies of a file share a key if they have a build id, which may be NULL. */
struct cache_key cache_key_of_file(const struct cache_kind *kind, const struct stat *status,
                                   const struct build_id *build_id);

/* Sets *object, which stays valid until *entry is released. Failures are not remembered. */
MUST_CHECK pconv_error *cache_get(pconv_cache *cache, const struct cache_key *key,
                                  const void *context, struct cache_entry **entry, void **object);
/* Accepts NULL. */
void cache_release(struct cache_entry *entry);

/* In nanoseconds since 1970. */
uint64_t cache_creation_time(const pconv_cache *cache);

/* Replaces the default limit, but not one that the cache was made with. */
void cache_suggest_limit(pconv_cache *cache, uint64_t bytes);
/* Frees all that nobody uses. */
void cache_drop_idle(pconv_cache *cache);
/* The same, but only if the process is running out of memory. */
void cache_give_way(pconv_cache *cache);
