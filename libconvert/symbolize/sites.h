/* The distinct places that a builder's raw frames stand for, gathered by the file that holds them.
 */
#pragma once

#include "ingest/builder.h"

struct site {
    uint64_t offset; /* in the file; the address, where there is none */
    uint32_t region; /* the first that maps the same stretch of the file; or NO_ID */
    uint32_t group;  /* before the empty ones are dropped */

    uint32_t location; /* once named */
};

struct site_order {
    uint64_t offset;
    uint32_t region;
    uint32_t site;
};

struct site_group {
    /* Both are NULL for addresses outside every mapping. */
    const struct mapped_file *file;
    const struct jit_source *jit;
    enum side side;
    VEC(struct site_order) members;
};

struct sites {
    TABLE(struct site) all;
    uint32_t *of_raw_frame;
    VEC(struct site_group) groups; /* none is empty */
};

/* Of the raw frames from `first` on. Call sites_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *sites_init(struct sites *sites, const pconv_builder *builder, size_t first);
void sites_deinit(struct sites *sites);

/* Orders the members by offset, the same way however the frames were met. */
MUST_CHECK pconv_error *site_group_sort(struct site_group *group);
