/*
 * A hash table of loaded objects, each with a count of its users. An entry is inserted before it is
 * loaded, so other threads that want it wait instead of loading it again. Entries without users
 * wait in a queue, and the oldest are freed when the cache is over its limit.
 */
#include "symbols/cache.h"

#include "base/hash_index.h"
#include "io/file.h"
#include "io/memory_limits.h"
#include "symbols/elf/library.h"

#include <pthread.h>
#include <sys/queue.h>

#define LARGEST_DEFAULT (UINT64_C(1) << 30)
/* By default the cache takes at most a quarter of memory. Its sizes are only estimates. */
#define DEFAULT_SHARE 4
#define BUCKETS 1024
#define FIGURES (PCONV_CACHE_EVICTIONS + 1)
#define FILE_KEY offsetof(struct cache_key, size)

struct cache_entry {
    LIST_ENTRY(cache_entry) in_bucket;
    TAILQ_ENTRY(cache_entry) in_idle; /* while it has no users */
    pconv_cache *cache;
    struct cache_key key;
    void *object; /* NULL while it loads */
    size_t users, bytes;
    bool outdated; /* its file has changed, so free it when its last user leaves */
};

LIST_HEAD(bucket, cache_entry);

struct pconv_cache {
    pthread_mutex_t lock;
    pthread_cond_t loaded;
    uint64_t limit, figures[FIGURES];
    bool has_own_limit; /* given to pconv_cache_new, so no option changes it */
    struct memory_limits of_process;
    uint64_t created;
    TAILQ_HEAD(, cache_entry) idle; /* the entry that has been idle longest is first */
    struct bucket buckets[BUCKETS];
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

pconv_error *pconv_cache_new(uint64_t limit, pconv_cache **cache)
{
    TRY_ALLOC(*cache = malloc(sizeof **cache));
    **cache = (pconv_cache){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, limit,
                            .has_own_limit = limit != 0, .of_process = memory_limits_read()};
    if (!limit)
        (*cache)->limit = MIN(LARGEST_DEFAULT, memory_usable((*cache)->of_process) / DEFAULT_SHARE);
    (*cache)->created = (uint64_t)clock_now(CLOCK_REALTIME);
    TAILQ_INIT(&(*cache)->idle);
    return NULL;
}

uint64_t cache_creation_time(const pconv_cache *cache)
{
    return cache->created;
}

static void remove_entry(pconv_cache *cache, struct cache_entry *entry)
{
    LIST_REMOVE(entry, in_bucket);
    cache->figures[PCONV_CACHE_BYTES] -= entry->bytes;
    if (entry->object)
        entry->key.kind->destroy(entry->object);
    free(entry);
}

static void remove_longest_idle(pconv_cache *cache)
{
    struct cache_entry *entry = TAILQ_FIRST(&cache->idle);
    TAILQ_REMOVE(&cache->idle, entry, in_idle);
    remove_entry(cache, entry);
}

void pconv_cache_free(pconv_cache *cache)
{
    if (!cache)
        return;
    while (!TAILQ_EMPTY(&cache->idle))
        remove_longest_idle(cache);
    pthread_cond_destroy(&cache->loaded);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

uint64_t pconv_cache_get_figure(pconv_cache *cache, pconv_cache_figure figure)
{
    pthread_mutex_lock(&cache->lock);
    uint64_t value = (unsigned)figure < FIGURES ? cache->figures[figure] : 0;
    pthread_mutex_unlock(&cache->lock);
    return value;
}

static struct bucket *bucket_of(pconv_cache *cache, const struct cache_key *key)
{
    return &cache->buckets[hash_bytes(key, FILE_KEY) % BUCKETS];
}

/* The newest entry whose key starts with the same `size` bytes. Waits while that one loads. */
static struct cache_entry *find_loaded(pconv_cache *cache, const struct cache_key *key, size_t size)
{
    for (;;) {
        struct cache_entry *entry = LIST_FIRST(bucket_of(cache, key));
        while (entry && memcmp(&entry->key, key, size) != 0)
            entry = LIST_NEXT(entry, in_bucket);
        if (!entry || entry->object)
            return entry;
        pthread_cond_wait(&cache->loaded, &cache->lock);
    }
}

static void hold(struct cache_entry *entry)
{
    if (!entry->users++)
        TAILQ_REMOVE(&entry->cache->idle, entry, in_idle);
}

/* DWARF is read as it is used, so an object is measured anew whenever it falls idle. */
static void remeasure(struct cache_entry *entry)
{
    size_t bytes = sizeof *entry + entry->key.kind->measure(entry->object);
    entry->cache->figures[PCONV_CACHE_BYTES] += bytes - entry->bytes;
    entry->bytes = bytes;
}

static void shrink_to(pconv_cache *cache, uint64_t bytes)
{
    while (cache->figures[PCONV_CACHE_BYTES] > bytes && !TAILQ_EMPTY(&cache->idle)) {
        remove_longest_idle(cache);
        cache->figures[PCONV_CACHE_EVICTIONS]++;
    }
}

void cache_suggest_limit(pconv_cache *cache, uint64_t bytes)
{
    pthread_mutex_lock(&cache->lock);
    if (!cache->has_own_limit)
        shrink_to(cache, cache->limit = bytes);
    pthread_mutex_unlock(&cache->lock);
}

void cache_drop_idle(pconv_cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    shrink_to(cache, 0);
    pthread_mutex_unlock(&cache->lock);
    memory_return_unused();
}

void cache_give_way(pconv_cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    bool has_idle = !TAILQ_EMPTY(&cache->idle);
    pthread_mutex_unlock(&cache->lock);
    if (has_idle && memory_is_short(cache->of_process))
        cache_drop_idle(cache);
}

static void let_go(struct cache_entry *entry)
{
    pconv_cache *cache = entry->cache;
    if (--entry->users)
        return;
    if (entry->outdated) {
        remove_entry(cache, entry);
        return;
    }
    remeasure(entry);
    TAILQ_INSERT_TAIL(&cache->idle, entry, in_idle);
    shrink_to(cache, cache->limit);
}

/* Called with the lock held, which it drops while it reads. `earlier` may be NULL. */
static pconv_error *fill_entry(struct cache_entry *entry, const struct cache_entry *earlier,
                               const void *context)
{
    pconv_cache *cache = entry->cache;
    const struct cache_kind *kind = entry->key.kind;
    pthread_mutex_unlock(&cache->lock);
    cache_give_way(cache);
    void *object = NULL;
    pconv_error *error = NULL;
    elf_library_watch_memory();
    if (earlier && kind->extend && earlier->key.size < entry->key.size)
        error = kind->extend(context, earlier->object, &object);
    bool extended = object != NULL;
    if (!error && !extended)
        error = kind->load(context, &object);
    error = elf_library_check_memory(error);
    pthread_mutex_lock(&cache->lock);
    entry->object = object;
    cache->figures[extended ? PCONV_CACHE_EXTENSIONS : PCONV_CACHE_LOADS]++;
    return error;
}

static pconv_error *add_entry(pconv_cache *cache, const struct cache_key *key,
                              struct cache_entry *earlier, const void *context,
                              struct cache_entry **added)
{
    struct cache_entry *entry = malloc(sizeof *entry);
    TRY_ALLOC(entry);
    *entry = (struct cache_entry){.cache = cache, .key = *key, .users = 1};
    LIST_INSERT_HEAD(bucket_of(cache, key), entry, in_bucket);
    if (earlier)
        hold(earlier);
    pconv_error *error = fill_entry(entry, earlier, context);
    if (earlier) {
        earlier->outdated = true;
        let_go(earlier);
    }
    if (error) {
        remove_entry(cache, entry);
    } else {
        remeasure(*added = entry);
        shrink_to(cache, cache->limit);
    }
    pthread_cond_broadcast(&cache->loaded);
    return error;
}

pconv_error *cache_get(pconv_cache *cache, const struct cache_key *key, const void *context,
                       struct cache_entry **entry, void **object)
{
    pthread_mutex_lock(&cache->lock);
    /* A binary and its debug file share a build id, but neither is a newer version of the other. */
    struct cache_entry *found =
        find_loaded(cache, key, key->build_id.size ? sizeof *key : FILE_KEY);
    pconv_error *error = NULL;
    *entry = NULL;
    if (found && memcmp(&found->key, key, sizeof *key) == 0) {
        hold(*entry = found);
        cache->figures[PCONV_CACHE_HITS]++;
    } else {
        error = add_entry(cache, key, found, context, entry);
    }
    if (*entry)
        *object = (*entry)->object;
    pthread_mutex_unlock(&cache->lock);
    return error;
}

void cache_release(struct cache_entry *entry)
{
    if (!entry)
        return;
    pconv_cache *cache = entry->cache;
    pthread_mutex_lock(&cache->lock);
    let_go(entry);
    pthread_mutex_unlock(&cache->lock);
}
