/* What all inputs of a job share when they look for symbols: the cache, and bundles. */
#pragma once

#include "base/text.h"
#include "symbols/bundle/bundle.h"
#include "symbols/cache.h"
#include "symbols/elf/file.h"
#include "symbols/index/folder.h"
#include "symbols/options.h"

#include <stdatomic.h>

struct held_bundle {
    const char *path;
    const struct bundle *bundle;
    struct cache_entry *entry;
};

struct locator;
struct mapped_file;

struct listed_binary {
    const struct locator *locator;
    const struct mapped_file *file;
};

/* Once open, any thread may use it. */
struct symbol_store {
    pconv_cache *cache, *own_cache;
    struct index_folder indexes;
    bool trims_indexes; /* when it is closed, because the limit may be lower than it was before */
    VEC(struct held_bundle) bundles;
    struct bundle *pack;          /* NULL unless a bundle is to be written */
    atomic_bool server_is_silent; /* debuginfod timed out, so it is not asked again */

    /*
     * The binaries with build ids that the inputs so far have mapped. It changes only while no
     * other thread is using the store.
     */
    VEC(struct listed_binary) binaries;
    struct string_pool listed; /* keeps `binaries` free of repeats */
};

/* Checks the options' files too. The cache may be NULL. Call symbol_store_close whether or not this
 * succeeds. */
MUST_CHECK pconv_error *symbol_store_open(struct symbol_store *store,
                                          const struct symbol_options *options, pconv_cache *cache);
/* Accepts a zeroed store. */
void symbol_store_close(struct symbol_store *store);

/* Identifies a file in a bundle by its role, such as "debug", and a key, such as a build id. */
struct want {
    const char *role;
    char key[4 * BUILD_ID_MAX + 1]; /* empty if nothing identifies the file */
};

/* A key too long to hold is hashed. */
PRINTF_LIKE(2, 3) struct want want_for(const char *role, const char *format, ...);

/* Sets *fd to the file from a bundle, or leaves it -1. `name` gets what to call it. */
MUST_CHECK pconv_error *symbol_store_get(const struct symbol_store *store, const struct want *want,
                                         int *fd, struct text *name);
MUST_CHECK pconv_error *symbol_store_get_elf(const struct symbol_store *store,
                                             const struct want *want, struct elf_file **file);

/*
 * Remembers an input's binaries, so that other inputs can look for the same build in the same
 * places. The locator must outlive the store.
 */
MUST_CHECK pconv_error *symbol_store_list_binaries(struct symbol_store *store,
                                                   const struct locator *locator);

/* Notes that a file was used, so that --pack includes it. */
MUST_CHECK pconv_error *symbol_store_note(const struct symbol_store *store, const struct want *want,
                                          const char *origin, int fd);

/* Accepts a NULL file. */
MUST_CHECK static inline pconv_error *symbol_store_note_elf(const struct symbol_store *store,
                                                            const struct want *want,
                                                            const struct elf_file *file)
{
    return file ? symbol_store_note(store, want, file->path, file->fd) : NULL;
}
