#include "symbolize/symbol_preload.h"

pconv_error *symbol_preload_init(struct symbol_preload *preload, struct code_map *map)
{
    size_t files = code_map_file_count(map);
    TRY_ALLOC(preload->is_wanted = calloc(files + 1, sizeof *preload->is_wanted));
    TRY_ALLOC(preload->queue = calloc(files + 1, sizeof *preload->queue));
    preload->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    preload->map = map;
    return NULL;
}

void symbol_preload_deinit(struct symbol_preload *preload)
{
    free(preload->is_wanted);
    free(preload->queue);
}

void symbol_preload_want(struct symbol_preload *preload, uint32_t file)
{
    if (!preload->map || preload->is_wanted[file] ||
        atomic_exchange(&preload->is_wanted[file], true))
        return;
    /*
     * With --pack, opening a file also packs its debug files, so wait until the file is verified.
     */
    const struct mapped_file *mapped = code_map_file(preload->map, file);
    if (mapped->kind != CODE_ELF || (mapped->awaits_returns && preload->map->locator.options->pack))
        return;
    pthread_mutex_lock(&preload->lock);
    preload->queue[preload->queued++] = file;
    pthread_mutex_unlock(&preload->lock);
}

pconv_error *symbol_preload_work(struct symbol_preload *preload)
{
    if (!preload->map)
        return NULL;
    pthread_mutex_lock(&preload->lock);
    uint32_t file = preload->taken < preload->queued ? preload->queue[preload->taken++] : NO_ID;
    pthread_mutex_unlock(&preload->lock);
    const struct symbol_source *source;
    return file == NO_ID ? NULL : code_map_source(preload->map, file, &source);
}
