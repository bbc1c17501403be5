/* Choosing the symbols of the kernel that was recorded, and of its modules. */
#pragma once

#include "symbols/source.h"

MUST_CHECK pconv_error *kernel_open(struct symbol_source *source, const struct locator *locator,
                                    const struct mapped_file *kernel);

MUST_CHECK pconv_error *kernel_module_open(struct symbol_source *source,
                                           const struct locator *locator,
                                           const struct mapped_file *module);

/* Whether the recorded kernel is shown to be the one that runs here. */
MUST_CHECK pconv_error *kernel_runs_here(struct symbol_source *source,
                                         const struct locator *locator, bool *runs_here);

/* Loads this machine's kallsyms into the cache. A failure is ignored, and recurs on real use. */
void kernel_preload_host(pconv_cache *cache);
