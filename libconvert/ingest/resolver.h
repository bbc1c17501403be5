/*
 * One thread's memory of which frame an address is, so that most addresses cost one probe.
 * An entry holds for as long as the mapping under its address does.
 */
#pragma once

#include "ingest/builder.h"

struct resolved {
    uint64_t address;
    uint32_t scope; /* the address space, and whether it is exact; 0 in a free slot */
    uint32_t frame;
    struct validity validity;
};

#define LONGEST_REMEMBERED 256

/* The last run of return addresses, whose root end the next one mostly shares. It lies at the end
 * of its arrays. */
struct last_run {
    uint32_t scope;
    size_t count;
    struct validity validity;
    uint64_t addresses[LONGEST_REMEMBERED];
    uint32_t frames[LONGEST_REMEMBERED];
};

/* Zeroed, with its builder set, it is empty. */
struct resolver {
    pconv_builder *builder;
    struct resolved *slots;
    size_t capacity, count;
    struct last_run last_runs[2]; /* of the user's side, and of the others */
};

/* Where and when a run of addresses was seen. */
struct sighting {
    enum side side;
    uint32_t space; /* or NO_ID */
    uint64_t when;
};

/* Writes a frame for each address. All are return addresses, unless `exact` says that none is. */
MUST_CHECK pconv_error *resolver_find(struct resolver *resolver, const struct sighting *sighting,
                                      const void *addresses, size_t count, bool exact,
                                      uint32_t *frames);

/* What lies at the address, without remembering it. Narrows the validity. */
struct raw_frame resolver_describe(const pconv_builder *builder, const struct sighting *sighting,
                                   uint64_t address, bool exact, struct validity *validity);

void resolver_deinit(struct resolver *resolver);
