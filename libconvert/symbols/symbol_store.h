/* Where one job's symbols come from besides this machine's folders, and where they are packed. */
#pragma once

#include "base/settings.h"
#include "base/text.h"
#include "symbols/bundle/bundle.h"
#include "symbols/cache.h"
#include "symbols/elf/file.h"

#include <pthread.h>
#include <stdatomic.h>

struct held_bundle {
    const char *path;
    const struct bundle *bundle;
    struct cache_entry *entry;
};

/* Once open, any thread may use it. */
struct symbol_store {
    pconv_cache *cache, *own_cache;
    VEC(struct held_bundle) bundles;
    struct bundle *pack;          /* NULL unless a bundle is to be written */
    atomic_bool server_is_silent; /* so debuginfod is not waited for again */
    pthread_mutex_t lock;         /* guards the next two */
    struct string_pool found_ids; /* build ids of the binaries that earlier inputs led to */
    string_list found_paths;      /* by that string, less one */
    size_t recallable; /* those of finished inputs; the rest depend on the threads' timing */
};

/* Checks the options' files too. The cache may be NULL. Call symbol_store_close whether or not this
 * succeeds. */
MUST_CHECK pconv_error *symbol_store_open(struct symbol_store *store, const pconv_options *options,
                                      pconv_cache *cache);
/* Accepts zeroed supplies. */
void symbol_store_close(struct symbol_store *store);

/* What a file is wanted for. The two words are part of the bundle format. */
struct want {
    const char *role;
    char key[4 * BUILD_ID_MAX + 1]; /* empty if nothing identifies the file */
};

/* A key too long to hold is hashed. */
PRINTF_LIKE(2, 3) struct want want_for(const char *role, const char *format, ...);

/* Sets *fd to the file from a bundle, or leaves it -1. `name` gets what to call it. */
MUST_CHECK pconv_error *symbol_store_get(const struct symbol_store *store, const struct want *want,
                                     int *fd, struct text *name);
MUST_CHECK pconv_error *symbol_store_get_elf(const struct symbol_store *store, const struct want *want,
                                         struct elf_file **file);

/* One input's path may lead to a binary that another's does not. Appends nothing for an unknown id.
 */
MUST_CHECK pconv_error *symbol_store_remember(struct symbol_store *store, const struct elf_file *binary);
void symbol_store_recall(struct symbol_store *store, const struct build_id *id, struct text *path);

/* Says that a file was used, so that it is packed. */
MUST_CHECK pconv_error *symbol_store_note(const struct symbol_store *store, const struct want *want,
                                      const char *origin, int fd);

/* Accepts a NULL file. */
MUST_CHECK static inline pconv_error *symbol_store_note_elf(const struct symbol_store *store,
                                                        const struct want *want,
                                                        const struct elf_file *file)
{
    return file ? symbol_store_note(store, want, file->path, file->fd) : NULL;
}
