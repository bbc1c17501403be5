#include "base/settings.h"

#include "base/parallel.h"

unsigned settings_threads(const pconv_options *options)
{
    return options->jobs ? MIN(options->jobs, MAX_THREADS) : parallel_default_threads();
}
