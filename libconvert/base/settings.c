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
