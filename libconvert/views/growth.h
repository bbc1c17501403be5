/* Grows a call tree by its widest call first, until it reaches its limits. */
#pragma once

#include "views/call_tree.h"

/* A branch that may become a node. */
struct bud {
    struct branch branch;
    uint32_t parent;
};

/* A heap, with the widest first. */
typedef VEC(struct bud) bud_heap;

MUST_CHECK pconv_error *bud_heap_add(bud_heap *heap, struct bud bud);
struct bud bud_heap_take(bud_heap *heap);

/* While a tree grows, a node's total holds only itself and the calls that were left out. */
struct growth {
    struct call_tree *tree;
    struct tree_limits limits;
    struct splitter splitter;
    bud_heap buds;
    branch_list children;
    uint64_t too_narrow; /* enough buds are at least this wide; 0 if that is not known */
};

void growth_deinit(struct growth *growth);

/* Adds the root and its widest call. */
MUST_CHECK pconv_error *growth_start(struct growth *growth);

/* Stops at the tree's limits, or sooner at this width. */
MUST_CHECK pconv_error *growth_go_on(struct growth *growth, uint64_t least_width);

/* Goes on to the limits on several threads, which may pass them. Only growth_end can follow. */
MUST_CHECK pconv_error *growth_go_on_in_shares(struct growth *growth, unsigned threads);

/* Leaves out the buds that remain. */
void growth_end(struct growth *growth);
