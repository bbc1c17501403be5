/* Finding the files of an index. discover.c and container.c look for them, and adopt.c takes them
 * in. */
#pragma once

#include "symbols/jit/evidence.h"

struct discovery {
    struct jit_index *index;
    const struct locator *locator;
    struct feedback *feedback;
    pconv_cache *cache;
};

/* How a file came to be tried, which says how far to trust it. */
enum jit_lead {
    LEAD_GIVEN, /* the user named it */
    LEAD_NAMED, /* its name is that of the process */
    LEAD_LOOSE, /* found nearby; only its addresses can show whose it is */
};

/* Leaves source->table NULL if the file is not there or cannot serve. Pass the source on or drop
 * it. */
MUST_CHECK pconv_error *jit_source_load(const struct discovery *discovery, const char *path,
                                        bool is_dump, enum jit_lead lead,
                                        struct jit_source *source);
/* The same for the file that a bundle holds for the space's process. */
MUST_CHECK pconv_error *jit_source_load_bundled(const struct discovery *discovery, uint32_t space,
                                                bool is_dump, struct jit_source *source);
/* The same for a file that the recording encloses. */
MUST_CHECK pconv_error *jit_source_load_enclosed(const struct discovery *discovery,
                                                 struct enclosed_file *file,
                                                 struct jit_source *source);
/* Only holds a jitdump's table, and reports nothing. Returns false if there is no such file. */
bool jit_source_load_quietly(const struct locator *locator, const char *path,
                             struct jit_source *source);
void jit_source_drop(struct jit_source *source);

/* Assigns the source to the address space, and leaves *source empty. */
MUST_CHECK pconv_error *jit_source_adopt(const struct discovery *discovery,
                                         struct jit_source *source, uint32_t space);

/* The number in a name such as perf-123.map, or -1. */
int32_t jit_pid_in_name(const char *path, bool is_dump);

/* The path of the jitdump that the space mapped to announce it, or NULL. */
const char *jit_announced_dump(const struct history *history, uint32_t space);

/* Of the programs that a pid ran, the last that can have generated code; else the last. */
uint32_t jit_space_of_pid(const struct jit_index *index, int32_t pid);

/* Looks among the maps with other pids for those of the processes that still have none. */
MUST_CHECK pconv_error *jit_find_container_maps(const struct discovery *discovery);
