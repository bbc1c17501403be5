/* V8's CPU profile: a tree of calls, and the node that each sample ended in. A trace has it in
 * chunks. */
#pragma once

#include "base/table.h"
#include "ingest/reader.h"
#include "io/json_stream.h"

#define NO_NODE INT64_MIN

/* How many of a node's samples were taken on one line. */
struct v8_ticks {
    int64_t count;
    uint32_t line;
};

struct v8_node {
    int64_t id, parent; /* the parent is NO_NODE until it is known */
    uint32_t frame;     /* NO_ID for the root */
    bool is_listed;     /* and not only named as a child */
    int64_t hits;
    size_t ticks, ticks_end; /* those in the tree's list that no sample has taken yet */
};

typedef VEC(int64_t) v8_numbers;

/* A zeroed one is empty. */
struct v8_tree {
    TABLE(struct v8_node, id) nodes;
    VEC(struct v8_ticks) ticks;
    /* For each sample: its node, the nanoseconds since the one before, and its line or 0. */
    v8_numbers samples, deltas, lines;
    int64_t start, end; /* nanoseconds */
};

void v8_tree_deinit(struct v8_tree *tree);
void v8_tree_clear(struct v8_tree *tree);

/* parse.c: fills an empty tree from the next value, a whole profile or a trace event's data. */
MUST_CHECK pconv_error *v8_tree_read(struct v8_tree *tree, pconv_builder *builder,
                                     struct json_stream *json);

/* Adds a node, or what was not yet known of it. */
MUST_CHECK pconv_error *v8_tree_add_node(struct v8_tree *tree, struct v8_node node);
/* Adds the nodes and the samples of the next chunk. */
MUST_CHECK pconv_error *v8_tree_append(struct v8_tree *tree, const struct v8_tree *chunk);

/* The stack of a node, with its leaf at one line or else at its function's first. */
struct v8_stack {
    int64_t node;
    uint32_t line;

    uint32_t id;   /* the builder's */
    bool is_whole; /* if not, it is empty: a node is not listed, or the parents run in a circle */
};

/* The stacks of one tree that have been added so far. A zeroed one has none. */
struct v8_stacks {
    TABLE(struct v8_stack, line) known;
    frame_list frames;
};

void v8_stacks_deinit(struct v8_stacks *stacks);

/* Fills in the rest of a stack that has its node and its line. Only the first time walks the tree.
 */
MUST_CHECK pconv_error *v8_stacks_find(struct v8_stacks *stacks, const struct v8_tree *tree,
                                       pconv_builder *builder, struct v8_stack *stack);

struct v8_thread {
    uint32_t id;       /* in the profile */
    int64_t reached;   /* the time up to which its samples have been added */
    uint64_t repeated; /* samples that were left out, because they lie before that */
};

/* samples.c: uses up the tree's ticks. */
MUST_CHECK pconv_error *v8_tree_add_samples(struct v8_tree *tree, pconv_builder *builder,
                                            struct v8_thread *thread, const char *input_name);
