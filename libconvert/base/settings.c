#include "base/settings.h"

#include "base/parallel.h"

unsigned settings_threads(const pconv_options *options)
{
    return options->jobs ? MIN(options->jobs, MAX_THREADS) : parallel_default_threads();
}

const pconv_options *settings_or_defaults(const pconv_options *options)
{
    static const pconv_options defaults;
    return options ? options : &defaults;
}

size_t settings_count_key(const string_list *pairs, size_t count, const char *pair)
{
    size_t found = 0, length = strcspn(pair, "=") + 1;
    for (size_t i = 0; i < count; i++)
        found += strncmp(pairs->items[i], pair, length) == 0;
    return found;
}
