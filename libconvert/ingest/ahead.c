#include "ingest/ahead.h"

#include "process/file_table.h"
#include "symbols/kernel/kernel.h"

static void load_kallsyms(void *cache)
{
    kernel_preload_host(cache);
}

void ahead_expect_kernel(struct ahead *ahead, const struct symbolizer *symbolizer)
{
    const pconv_options *options = symbolizer->options;
    ahead->has_tried_kallsyms = true;
    struct host host = {0};
    uname(&host.names);
    if (settings_threads(options) > 1 && host_has_release(&host, symbolizer->origin) &&
        !options->no_symbolize && !options->kallsyms && !options->vmlinux &&
        !options->symbols.count)
        sideline_start(&ahead->sideline, load_kallsyms, symbolizer->supplies->cache);
}

pconv_error *ahead_prepare(struct ahead *ahead, const struct symbolizer *symbolizer)
{
    size_t count = symbolizer->files->files.count;
    if (settings_threads(symbolizer->options) == 1 || !count)
        return NULL;
    TRY_ALLOC(ahead->files = calloc(count, sizeof *ahead->files));
    TRY_ALLOC(ahead->queue = calloc(count, sizeof *ahead->queue));
    ahead->symbolizer = symbolizer;
    ahead->count = count;
    return NULL;
}

void ahead_want(struct ahead *ahead, uint32_t file)
{
    if (file >= ahead->count || ahead->symbolizer->files->files.items[file].kind != CODE_ELF ||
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
    ahead->files[file].is_open = true;
    return source_open(&ahead->files[file].source, ahead->symbolizer,
                       &ahead->symbolizer->files->files.items[file]);
}

pconv_error *ahead_take(struct ahead *ahead, const struct symbolizer *symbolizer,
                        const struct mapped_file *file, struct symbol_source *source)
{
    size_t id = (size_t)(file - symbolizer->files->files.items);
    if (id >= ahead->count || !ahead->files[id].is_open)
        return source_open(source, symbolizer, file);
    *source = ahead->files[id].source;
    ahead->files[id].is_open = false;
    return NULL;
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
