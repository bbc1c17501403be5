/* From addresses to inline chains. */
#pragma once

#include "symbols/dwarf/units.h"

/*
 * Given each address in turn, innermost frame first. The chain is never empty: where DWARF knows
 * nothing, its one frame is blank. The callee may change it.
 */
typedef pconv_error *chain_fn(void *context, uint64_t address, struct source_frame *chain,
                              size_t depth);

struct chain_request {
    struct split_finder finder;
    chain_fn *deliver;
    void *context;
    const char **missing_split; /* gets the name of the first .dwo that is not found */
    bool forgets_names; /* saves memory, but a name then lasts only until the search returns */
};

/* The addresses must ascend. Each function's tree is walked once for all of its addresses. */
MUST_CHECK pconv_error *dwarf_find_chains(struct dwarf_units *units, const uint64_t *addresses,
                                          size_t count, const struct chain_request *request);
