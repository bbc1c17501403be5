/* Finding the files of an index. discover.c looks for them, and adopt.c takes them in. */
#pragma once

#include "symbols/jit/index.h"

struct discovery {
    struct jit_index *index;
    const struct symbolizer *symbolizer;
    struct feedback *feedback;
};

/* How a file came to be tried, which says how far to trust it. */
enum jit_lead {
    LEAD_GIVEN, /* the user named it */
    LEAD_NAMED, /* its name is that of the process */
    LEAD_LOOSE, /* it lay about, and only its addresses can show whose it is */
};

/* Leaves source->table NULL if the file is not there or cannot serve. Pass the source on or drop
 * it. */
MUST_CHECK pconv_error *jit_source_load(const struct discovery *discovery, const char *path,
                                        bool is_dump, enum jit_lead lead,
                                        struct jit_source *source);
/* The same for the file that a bundle holds for the space's process. */
MUST_CHECK pconv_error *jit_source_load_bundled(const struct discovery *discovery, uint32_t space,
                                                bool is_dump, struct jit_source *source);
void jit_source_drop(struct jit_source *source);

/* How much of a sample of the table's code lies in the space's anonymous memory, and in none of its
 * mappings. */
struct jit_fit {
    size_t inside, outside;
};

struct jit_fit jit_source_fit(const struct history *history, const struct jit_source *source,
                              uint32_t space);

/* Makes it the space's, and leaves *source empty. `written_as` is the path by which it is shown. */
MUST_CHECK pconv_error *jit_source_adopt(const struct discovery *discovery,
                                         struct jit_source *source, uint32_t space,
                                         const char *written_as);
