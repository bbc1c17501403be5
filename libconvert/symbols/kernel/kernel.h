/* Choosing the symbols of the kernel that was recorded, and of its modules. */
#pragma once

#include "symbols/kernel/kallsyms.h"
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
void kernel_preload_host(struct symbol_store *store, const struct symbol_options *options);

/* Gets this machine's real kallsyms, and no stand-in. It lasts until `holder` is closed. */
MUST_CHECK pconv_error *kernel_hold_host_list(struct symbol_source *holder,
                                              const struct locator *locator,
                                              const struct kallsyms **kallsyms);
