#include "symbols/supplies.h"

#include "base/decimal.h"
#include "base/file.h"
#include "symbols/preflight.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

struct bundle_file {
    const char *path;
    int fd;
};

static pconv_error *load_bundle(const void *context, void **object)
{
    const struct bundle_file *file = context;
    struct bundle *bundle = NULL;
    pconv_error *error = bundle_create(&bundle);
    *object = bundle;
    return error ? error : bundle_read(bundle, file->fd, file->path);
}

static void destroy_bundle(void *bundle)
{
    bundle_destroy(bundle);
}

/* Its spool counts, since a temporary folder may well be in memory. */
static size_t measure_bundle(const void *object)
{
    const struct bundle *bundle = object;
    return bundle->size + bundle->strings.arena.size + table_bytes(&bundle->members);
}

static const struct cache_kind bundle_kind = {load_bundle, destroy_bundle, measure_bundle};

static pconv_error *hold_bundle(struct supplies *supplies, const char *path)
{
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(path, &status);
    if (fd < 0)
        return error_from_errno("--symbols %s: cannot open", path);
    struct cache_key key = cache_key_of_file(&bundle_kind, &status, NULL);
    struct cache_entry *entry;
    void *bundle;
    TRY(vec_reserve(&supplies->bundles, 1));
    TRY(cache_get(supplies->cache, &key, &(struct bundle_file){path, fd}, &entry, &bundle));
    return vec_push(&supplies->bundles, (struct held_bundle){path, bundle, entry});
}

pconv_error *supplies_open(struct supplies *supplies, const pconv_options *options,
                           pconv_cache *cache)
{
    supplies->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    TRY(preflight_symbol_options(options));
    /* Files are packed as they are opened, and a shared cache would spare opening some. */
    if (!cache || options->pack)
        TRY(pconv_cache_new(0, &supplies->own_cache));
    supplies->cache = supplies->own_cache ? supplies->own_cache : cache;
    uint64_t limit;
    if (options->memory_limit && decimal_parse_size(options->memory_limit, &limit))
        cache_suggest_limit(supplies->cache, limit);
    VEC_EACH (path, &options->symbols)
        TRY(hold_bundle(supplies, *path));
    return options->pack ? bundle_create(&supplies->pack) : NULL;
}

void supplies_close(struct supplies *supplies)
{
    VEC_EACH (held, &supplies->bundles)
        cache_release(held->entry);
    free(supplies->bundles.items);
    bundle_destroy(supplies->pack);
    pool_deinit(&supplies->found_ids);
    string_list_deinit(&supplies->found_paths);
    pconv_cache_free(supplies->own_cache);
}

struct want want_for(const char *role, const char *format, ...)
{
    struct want want = {role};
    char key[PATH_MAX + sizeof want.key];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(key, sizeof key, format, arguments);
    va_end(arguments);
    size_t length = strlen(key), plain = 0;
    while (key[plain] >= ' ' && key[plain] <= '~')
        plain++;
    if (plain == length && length < sizeof want.key)
        memcpy(want.key, key, length);
    else
        snprintf(want.key, sizeof want.key, "xxh3:%016" PRIx64, (uint64_t)XXH3_64bits(key, length));
    return want;
}

pconv_error *supplies_get(const struct supplies *supplies, const struct want *want, int *fd,
                          struct text *name)
{
    VEC_EACH (held, &supplies->bundles) {
        const struct bundle_member *member =
            *want->key ? bundle_find(held->bundle, want->role, want->key) : NULL;
        if (!member)
            continue;
        text_format(name, "%s:%s", held->path, pool_text(&held->bundle->strings, member->origin));
        TRY(text_error(name));
        return bundle_extract(held->bundle, member, fd);
    }
    return NULL;
}

pconv_error *supplies_get_elf(const struct supplies *supplies, const struct want *want,
                              struct elf_file **file)
{
    AUTO_CLOSE int fd = -1;
    AUTO_FREE struct text name = {0};
    TRY(supplies_get(supplies, want, &fd, &name));
    return elf_file_adopt(name.data, &fd, file);
}

pconv_error *supplies_remember(struct supplies *supplies, const struct elf_file *binary)
{
    uint32_t id;
    pthread_mutex_lock(&supplies->lock);
    pconv_error *error =
        pool_intern(&supplies->found_ids, build_id_text(&binary->build_id).hex, &id);
    if (!error && id > supplies->found_paths.count)
        error = string_list_add(&supplies->found_paths, binary->path);
    pthread_mutex_unlock(&supplies->lock);
    return error;
}

void supplies_recall(struct supplies *supplies, const struct build_id *id, struct text *path)
{
    pthread_mutex_lock(&supplies->lock);
    uint32_t found = pool_find(&supplies->found_ids, build_id_text(id).hex);
    if (found && found <= supplies->recallable)
        text_add(path, supplies->found_paths.items[found - 1]);
    pthread_mutex_unlock(&supplies->lock);
}

pconv_error *supplies_note(const struct supplies *supplies, const struct want *want,
                           const char *origin, int fd)
{
    return supplies->pack && *want->key
               ? bundle_add(supplies->pack, want->role, want->key, origin, fd)
               : NULL;
}
