/*
 * The main event's stacks, and its base's, divided by name one level at a time.
 *
 * Each sample is a *walker* that stands somewhere in its stack. A *branch* is a range of walkers
 * that have passed the same names. Splitting it moves each of them on by one name, and sorts the
 * range into smaller branches. So a caller pays only for the part of the call tree that it visits,
 * and nothing is stored for the levels that it has left.
 */
#pragma once

#include "views/namesakes.h"

struct tree_shape {
    bool folded;           /* as in struct caption_style */
    bool is_reversed;      /* leaves are next to the root */
    bool merges_recursion; /* a function that calls itself is one branch */
};

struct branch {
    uint64_t width;   /* the weight of its stacks, each on its heavier side and not below 0 */
    uint32_t text;    /* in the captions' pool */
    uint32_t caption; /* that of the first frame merged into it; NO_ID for a thread */
    /* Of its walkers, those before `going_on` have reached the end of their stacks. */
    uint32_t first, going_on, end;
    bool is_recursive; /* calls of itself were merged into it */
};

typedef VEC(struct branch) branch_list;

struct branching {
    const pconv_profile *view;
    struct tree_shape shape;
    struct captions *captions;
    struct branch root;
    namesake_table merged; /* if it is not empty, its items walk in the place of the samples */
    struct walker *walkers;
    size_t walker_room;
    uint32_t *steps;       /* the text of each caption, then of an empty stack and of each thread */
    uint32_t *first_steps; /* by frame */
    uint32_t empty_stack;  /* the frame that stands for one */
    /* If all samples weigh this much, a walker's width tells its weights. Otherwise it is 0. */
    int64_t sample_weight;
};

/* Fills the captions too. Call branching_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *branching_init(struct branching *branching, const pconv_profile *view,
                                       struct tree_shape shape, struct captions *captions);
void branching_deinit(struct branching *branching);

/*
 * One thread's scratch memory for splitting. Threads may work on different branches at once, each
 * with its own splitter. Zeroed, with its branching set, it is ready.
 */
struct splitter {
    const struct branching *branching;
    unsigned threads;   /* that may share the work on one large branch; 0 counts as 1 */
    uint32_t *group_of; /* by a walker's key, during a split: the group's number plus one */
    VEC(struct walker_group) groups;
};

void splitter_deinit(struct splitter *splitter);

/* Appends the branch's children, in no useful order. A branch can be split only once. */
MUST_CHECK pconv_error *branch_split(struct splitter *splitter, struct branch branch,
                                     branch_list *children);

/*
 * Takes a branch that has only one walker a step further, which is quicker than splitting it.
 * Returns the text that it passes.
 */
uint32_t branch_follow(const struct branching *branching, struct branch *branch);

/* Sums a range of walkers. */
struct weights branching_weigh(const struct branching *branching, uint32_t first, uint32_t end);

/* Starts loading the weights of a small branch that will soon be weighed. */
void branch_prefetch_weights(const struct branching *branching, const struct branch *branch);

/* Starts loading what it takes to follow a branch of one walker to its end, and to weigh it. */
void branch_prefetch_rest(const struct branching *branching, const struct branch *branch);
