#include "psym/modules.h"

#include "psym/input.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void module_close(struct module *module)
{
    pconv_symbols_free(module->symbols);
    pconv_error_free(module->error);
    free(module->path);
    free(module->build_id);
}

struct module *modules_get(struct modules *modules, const char *path, const char *build_id)
{
    for (size_t i = 0; i < MOST_OPEN_MODULES && i < modules->opened; i++) {
        struct module *module = &modules->open[i];
        if (strcmp(module->path, path) == 0 && strcmp(module->build_id, build_id) == 0)
            return module;
    }
    if (!modules->cache)
        exit_on_error(modules->command, pconv_cache_new(0, &modules->cache));
    struct module *module = &modules->open[modules->opened++ % MOST_OPEN_MODULES];
    module_close(module);
    *module = (struct module){allocated(strdup(path)), allocated(strdup(build_id))};
    module->error =
        *build_id
            ? pconv_symbols_open_build_id(modules->options, modules->cache, build_id,
                                          *path ? path : NULL, &module->symbols)
            : pconv_symbols_open_elf(modules->options, modules->cache, path, &module->symbols);
    if (module->error && pconv_error_get_code(module->error) == PCONV_ERROR_MEMORY)
        exit_on_error(modules->command, module->error);
    if (module->error && !modules->quiet)
        fprintf(stderr, "warning: %s\n", pconv_error_get_message(module->error));
    return module;
}

void module_look_up(const struct modules *modules, struct module *module, const uint64_t *addresses,
                    size_t count)
{
    exit_on_error(modules->command, pconv_symbols_look_up(module->symbols, addresses, count));
    for (const char *warning; (warning = pconv_symbols_warning(module->symbols, module->warnings));
         module->warnings++)
        if (!modules->quiet)
            fprintf(stderr, "warning: %s\n", warning);
}

void modules_close(struct modules *modules)
{
    for (size_t i = 0; i < MOST_OPEN_MODULES; i++)
        module_close(&modules->open[i]);
    pconv_cache_free(modules->cache);
}
