/* Where each frame of a flame graph lies, in units of weight. */
#pragma once

#include "views/call_tree.h"

struct box {
    uint32_t node, depth;
    uint64_t start, width;
    int64_t total, base_total, samples;
};

struct layout {
    struct call_tree tree;
    VEC(struct box) boxes; /* parents first, then from left to right; the first is the root */
    uint32_t deepest;
    bool is_whole; /* no frame was left out */
};

/*
 * Leaves out frames narrower than `least_share` of the whole, and all but the `most` widest; their
 * weight stays in their parents. In a comparison, each stack is as wide as its heavier side, so
 * code that vanished shows too. Call layout_deinit whether or not this succeeds.
 */
MUST_CHECK pconv_error *layout_init(struct layout *layout, const pconv_profile *view,
                                    double least_share, size_t most);
void layout_deinit(struct layout *layout);

/* The least width that no more than `most` of the widths reach. Sorts them. */
MUST_CHECK pconv_error *least_width_of(uint64_t *widths, size_t count, size_t most,
                                       uint64_t *least);
