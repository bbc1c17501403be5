#include "symbols/symbol_store.h"

#include "base/decimal.h"
#include "io/file.h"
#include "symbols/locator.h"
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

/* Count the temporary file too, since TMPDIR may be in memory. */
static size_t measure_bundle(const void *object)
{
    const struct bundle *bundle = object;
    return bundle->size + bundle->strings.arena.size + table_bytes(&bundle->members);
}

static const struct cache_kind bundle_kind = {load_bundle, destroy_bundle, measure_bundle};

static pconv_error *hold_bundle(struct symbol_store *store, const char *path)
{
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(path, &status);
    if (fd < 0)
        return error_from_errno("--symbols %s: cannot open", path);
    struct cache_key key = cache_key_of_file(&bundle_kind, &status, NULL);
    struct cache_entry *entry;
    void *bundle;
    TRY(vec_reserve(&store->bundles, 1));
    TRY(cache_get(store->cache, &key, &(struct bundle_file){path, fd}, &entry, &bundle));
    return vec_push(&store->bundles, (struct held_bundle){path, bundle, entry});
}

static struct index_folder choose_folder(const struct symbol_options *options, pconv_cache *cache)
{
    const uint64_t usual_limit = UINT64_C(2) << 30;
    struct index_folder folder = {.path = options->no_cache ? NULL : options->cache_dir,
                                  .limit = usual_limit,
                                  .run = cache_creation_time(cache),
                                  .threads = 1};
    if (options->cache_limit)
        decimal_parse_size(options->cache_limit, &folder.limit);
    return folder;
}

pconv_error *symbol_store_open(struct symbol_store *store, const struct symbol_options *options,
                               pconv_cache *cache)
{
    TRY(preflight_symbol_options(options));
    /* --pack notes files as they are opened, so it needs an empty cache that opens them all. */
    if (!cache || options->pack)
        TRY(pconv_cache_new(0, &store->own_cache));
    store->cache = store->own_cache ? store->own_cache : cache;
    store->indexes = choose_folder(options, store->cache);
    store->trims_indexes = store->indexes.path && options->cache_limit;
    uint64_t limit;
    if (options->memory_limit && decimal_parse_size(options->memory_limit, &limit))
        cache_suggest_limit(store->cache, limit);
    VEC_EACH (path, &options->bundles)
        TRY(hold_bundle(store, *path));
    return options->pack ? bundle_create(&store->pack) : NULL;
}

void symbol_store_close(struct symbol_store *store)
{
    if (store->trims_indexes)
        index_folder_trim(&store->indexes);
    VEC_EACH (held, &store->bundles)
        cache_release(held->entry);
    free(store->bundles.items);
    bundle_destroy(store->pack);
    free(store->binaries.items);
    pool_deinit(&store->listed);
    pconv_cache_free(store->own_cache);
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

pconv_error *symbol_store_get(const struct symbol_store *store, const struct want *want, int *fd,
                              struct text *name)
{
    VEC_EACH (held, &store->bundles) {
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

pconv_error *symbol_store_get_elf(const struct symbol_store *store, const struct want *want,
                                  struct elf_file **file)
{
    AUTO_CLOSE int fd = -1;
    AUTO_FREE struct text name = {0};
    TRY(symbol_store_get(store, want, &fd, &name));
    return elf_file_adopt(name.data, &fd, file);
}

pconv_error *symbol_store_list_binaries(struct symbol_store *store, const struct locator *locator)
{
    AUTO_FREE struct text key = {0};
    VEC_EACH (file, &locator->files->files) {
        if (file->kind != CODE_ELF || !file->build_id.size)
            continue;
        key.size = 0;
        text_format(&key, "%s\n%s\n%s", build_id_text(&file->build_id).hex, file->path,
                    locator->input_folder ? locator->input_folder : "");
        TRY(text_error(&key));
        uint32_t id;
        TRY(pool_intern_bytes(&store->listed, key.data, key.size, &id));
        if (id > store->binaries.count)
            TRY(vec_push(&store->binaries, (struct listed_binary){locator, file}));
    }
    return NULL;
}

pconv_error *symbol_store_note(const struct symbol_store *store, const struct want *want,
                               const char *origin, int fd)
{
    return store->pack && *want->key ? bundle_add(store->pack, want->role, want->key, origin, fd)
                                     : NULL;
}
