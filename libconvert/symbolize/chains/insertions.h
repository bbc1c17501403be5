/* Works out which frames go between a frameless function and the next frame of its chain. */
#pragma once

#include "symbolize/chains/links.h"
#include "symbolize/chains/skipped_caller.h"

struct insertion {
    uint32_t frameless, returned_to;

    uint32_t frames[2]; /* leaf first */
    uint32_t count;
};

/* One thread's insertions, and what it has read for them. */
struct inserter {
    TABLE(struct insertion, returned_to) insertions;
    struct caller_search search;
    struct code_view view;
};

/* Makes one for each of the capture's threads. */
MUST_CHECK pconv_error *inserters_create(struct exports *exports, struct inserter **inserters);
void inserters_destroy(struct inserter *inserters, unsigned threads);

/* Fills in the frames of all their insertions, and lists the new ones in the capture's chains. */
MUST_CHECK pconv_error *inserters_work_out(struct inserter *inserters,
                                           const struct chain_link *links);
