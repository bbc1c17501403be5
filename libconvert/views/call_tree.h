/* The main event's stacks, and its base's, merged by name into a tree. */
#pragma once

#include "views/captions.h"

/* Node 0 is the root, and has no caption. A node comes after its parent. */
struct call_node {
    uint32_t parent;
    uint32_t text;     /* in the captions' pool */
    uint32_t caption;  /* that of the first frame merged into it; NO_ID for a thread */
    bool has_samples;  /* some end here, though their weight may be 0 */
    bool is_recursive; /* calls of itself were merged into it */
    int64_t self, base_self, samples;
};

struct call_tree {
    struct captions captions;
    TABLE(struct call_node, text) nodes;
    VEC(int64_t) starts; /* in time order only: the weight that came before each node */
};

struct tree_shape {
    bool folded;           /* as in struct caption_style */
    bool is_reversed;      /* leaves are next to the root */
    bool in_time_order;    /* a flame chart: only consecutive samples of a thread merge */
    bool merges_recursion; /* a function that calls itself is one node */
};

/* Call call_tree_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *call_tree_init(struct call_tree *tree, const pconv_profile *view,
                                       struct tree_shape shape);
void call_tree_deinit(struct call_tree *tree);
