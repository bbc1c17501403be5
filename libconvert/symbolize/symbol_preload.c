#include "symbolize/symbol_preload.h"

#include "process/file_table.h"
#include "symbols/kernel/kernel.h"

static void load_kallsyms(void *cache)
{
    kernel_preload_host(cache);
}

void ahead_expect_kernel(struct ahead *ahead, const struct locator *locator)
{
    const pconv_options *options = locator->options;
    ahead->has_tried_kallsyms = true;
    struct host host = {0};
    uname(&host.names);
    if (settings_threads(options) > 1 && host_has_release(&host, locator->origin) &&
        !options->no_symbolize && !options->kallsyms && !options->vmlinux &&
        !options->symbols.count)
        sideline_start(&ahead->sideline, load_kallsyms, locator->store->cache);
}

pconv_error *ahead_prepare(struct ahead *ahead, const struct locator *locator)
{
    size_t count = locator->files->files.count;
    TRY_ALLOC(ahead->files = calloc(count + 1, sizeof *ahead->files));
    TRY_ALLOC(ahead->queue = calloc(count + 1, sizeof *ahead->queue));
    ahead->locator = locator;
    ahead->count = count;
    ahead->is_useful = settings_threads(locator->options) > 1;
    return NULL;
}

void ahead_want(struct ahead *ahead, uint32_t file)
{
    if (!ahead->is_useful || ahead->locator->files->files.items[file].kind != CODE_ELF ||
        ahead->files[file].is_wanted || atomic_exchange(&ahead->files[file].is_wanted, true))
        return;
    pthread_mutex_lock(&ahead->lock);
    ahead->queue[ahead->queued++] = file;
    pthread_mutex_unlock(&ahead->lock);
}

pconv_error *ahead_work(struct ahead *ahead)
{
    pthread_mutex_lock(&ahead->lock);
    uint32_t file = ahead->taken < ahead->queued ? ahead->queue[ahead->taken++] : NO_ID;
    pthread_mutex_unlock(&ahead->lock);
    if (file == NO_ID)
        return NULL;
    const struct mapped_file *mapped = &ahead->locator->files->files.items[file];
    /* Opening packs the debug files too, which must not be those of a file that is refused later.
     */
    if (mapped->awaits_returns && ahead->locator->options->pack)
        return NULL;
    ahead->files[file].is_open = true;
    ahead->files[file].is_provisional = mapped->awaits_returns;
    return source_open(&ahead->files[file].source, ahead->locator, mapped);
}

pconv_error *ahead_open(struct ahead *ahead, uint32_t file, struct symbol_source **source)
{
    struct ahead_file *entry = &ahead->files[file];
    *source = &entry->source;
    if (entry->is_open && !entry->is_provisional)
        return NULL;
    /* The provisional source keeps its tables in the cache until the final one holds them. */
    struct symbol_source provisional = entry->source;
    entry->is_open = true;
    entry->is_provisional = false;
    pconv_error *error = source_open(&entry->source, ahead->locator,
                                     &ahead->locator->files->files.items[file]);
    source_close(&provisional);
    return error;
}

void ahead_deinit(struct ahead *ahead)
{
    sideline_join(&ahead->sideline);
    for (size_t i = 0; i < ahead->count; i++)
        if (ahead->files[i].is_open)
            source_close(&ahead->files[i].source);
    free(ahead->files);
    free(ahead->queue);
    pthread_mutex_destroy(&ahead->lock);
}
