#include "symbols/cache.h"

#include "base/file.h"

#include <pthread.h>

struct cache_entry {
    struct cache_entry *next;
    struct cache *cache;
    struct cache_key key;
    void *object; /* NULL while it loads */
    size_t users;
};

struct cache {
    pthread_mutex_t lock;
    pthread_cond_t loaded;
    struct cache_entry *entries;
};

struct cache_key cache_key_of_file(const struct cache_kind *kind, const struct stat *status,
                                   const struct build_id *build_id)
{
    struct cache_key key;
    memset(&key, 0, sizeof key);
    key.kind = kind;
    key.size = (uint64_t)status->st_size;
    key.modified = nanoseconds_of(status->st_mtim);
    if (build_id && build_id->size) {
        key.build_id = *build_id;
    } else {
        key.device = status->st_dev;
        key.inode = status->st_ino;
        key.changed = nanoseconds_of(status->st_ctim);
    }
    return key;
}

pconv_error *cache_create(struct cache **cache)
{
    TRY_ALLOC(*cache = malloc(sizeof **cache));
    **cache = (struct cache){.lock = PTHREAD_MUTEX_INITIALIZER, .loaded = PTHREAD_COND_INITIALIZER};
    return NULL;
}

static void remove_entry(struct cache *cache, struct cache_entry *entry)
{
    struct cache_entry **link = &cache->entries;
    while (*link && *link != entry)
        link = &(*link)->next;
    *link = entry->next;
    if (entry->object)
        entry->key.kind->destroy(entry->object);
    free(entry);
}

void cache_destroy(struct cache *cache)
{
    if (!cache)
        return;
    while (cache->entries)
        remove_entry(cache, cache->entries);
    pthread_cond_destroy(&cache->loaded);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

/* Waits for an entry that another thread is loading. */
static struct cache_entry *find_loaded(struct cache *cache, const struct cache_key *key)
{
    for (;;) {
        struct cache_entry *entry = cache->entries;
        while (entry && memcmp(&entry->key, key, sizeof *key) != 0)
            entry = entry->next;
        if (!entry || entry->object)
            return entry;
        pthread_cond_wait(&cache->loaded, &cache->lock);
    }
}

/* Called with the lock held, which it drops while it loads. */
static pconv_error *load_entry(struct cache *cache, const struct cache_key *key,
                               const void *context, struct cache_entry **loaded)
{
    struct cache_entry *entry = malloc(sizeof *entry);
    TRY_ALLOC(entry);
    *entry = (struct cache_entry){.next = cache->entries, .cache = cache, .key = *key};
    cache->entries = entry;
    pthread_mutex_unlock(&cache->lock);
    void *object = NULL;
    pconv_error *error = key->kind->load(context, &object);
    pthread_mutex_lock(&cache->lock);
    entry->object = object;
    if (error)
        remove_entry(cache, entry);
    else
        *loaded = entry;
    pthread_cond_broadcast(&cache->loaded);
    return error;
}

pconv_error *cache_get(struct cache *cache, const struct cache_key *key, const void *context,
                       struct cache_entry **entry, void **object)
{
    pthread_mutex_lock(&cache->lock);
    *entry = find_loaded(cache, key);
    pconv_error *error = *entry ? NULL : load_entry(cache, key, context, entry);
    if (*entry) {
        (*entry)->users++;
        *object = (*entry)->object;
    }
    pthread_mutex_unlock(&cache->lock);
    return error;
}

void cache_release(struct cache_entry *entry)
{
    if (!entry)
        return;
    struct cache *cache = entry->cache;
    pthread_mutex_lock(&cache->lock);
    entry->users--;
    pthread_mutex_unlock(&cache->lock);
}
