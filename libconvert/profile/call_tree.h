/* The main event's stacks, merged by name into a tree under each thread's comm. */
#pragma once

#include "profile/captions.h"
#include "profile/view.h"

/* Node 0 is the root, and has no caption. A node comes after its parent. */
struct call_node {
    uint32_t parent;
    uint32_t text; /* in the captions' pool */

    int64_t self;
    bool has_samples; /* some end here, though their weight may be 0 */
};

struct call_tree {
    struct captions captions;
    TABLE(struct call_node) nodes;
};

/* Call call_tree_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *call_tree_init(struct call_tree *tree, const struct view *view);
void call_tree_deinit(struct call_tree *tree);
