/* The main event's stacks, and its base's, merged by name into a tree. */
#pragma once

#include "views/branches.h"

/* Node 0 is the root, and has no caption. A node comes after its parent. */
struct call_node {
    uint32_t parent;
    uint32_t text, caption; /* as in struct branch */
    bool is_recursive;
    int64_t self, base_self;
    /* These include the calls that were left out. */
    struct weights total;
    uint64_t width;
};

struct call_tree {
    struct captions captions;
    VEC(struct call_node) nodes;
    bool is_pruned;
    VEC(int64_t) starts; /* in time order only: the weight that came before each node */
};

/* A tree grows by its widest call first. It has at least `fewest` calls, if there are as many. */
struct tree_limits {
    double least_share; /* of the root's width */
    size_t fewest;
    size_t most; /* calls that are as wide as the widest do not count */
    /* Lets threads share the work. They may add narrower calls, and the nodes' order varies. */
    bool may_be_passed;
};

/* Call call_tree_deinit whether or not these succeed. */
MUST_CHECK pconv_error *call_tree_init(struct call_tree *tree, const pconv_profile *view,
                                       struct tree_shape shape, struct tree_limits limits);
/* For a flame chart, in which only consecutive samples of a thread merge. Nothing is left out. */
MUST_CHECK pconv_error *call_tree_init_in_time_order(struct call_tree *tree,
                                                     const pconv_profile *view, bool is_reversed);
void call_tree_deinit(struct call_tree *tree);

/* The least width that is this share of the whole. */
uint64_t width_of_share(uint64_t whole, double share);
