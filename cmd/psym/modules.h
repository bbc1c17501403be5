/* The ELF files that a log or a client of llvm-symbolizer names, each opened once. */
#pragma once

#include "common/arguments.h"

/* Each holds a descriptor, so only this many stay open. Their symbols stay in the cache. */
#define MOST_OPEN_MODULES 128

struct module {
    char *path, *build_id;  /* either may be empty */
    pconv_symbols *symbols; /* NULL if it could not be opened */
    pconv_error *error;     /* why not */
    size_t warnings;        /* that have been printed */
    bool has_misfit;        /* a frame was found not to fit it, which has been said */
};

/* Set the first three members, and zero the rest. */
struct modules {
    const struct command *command;
    const pconv_options *options;
    bool quiet;
    pconv_cache *cache;
    struct module open[MOST_OPEN_MODULES];
    size_t opened;
};

/* With a build id, only a file that has it is used. The result lasts until the next call. */
struct module *modules_get(struct modules *modules, const char *path, const char *build_id);

/* The answers last until the module's next look-up. */
void module_look_up(const struct modules *modules, struct module *module, const uint64_t *addresses,
                    size_t count);

void modules_close(struct modules *modules);
