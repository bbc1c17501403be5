/* V8's CPU profile: a tree of calls, and the node that each sample ended in. A trace has it in
 * chunks. */
#pragma once

#include "io/json_stream.h"
#include "ingest/direct.h"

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
    TABLE(struct v8_node) nodes;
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

/* Leaf first. *is_whole is false, and the stack empty, if the node or a parent is not listed, or if
 * the parents run in a circle. */
MUST_CHECK pconv_error *v8_tree_gather_stack(const struct v8_tree *tree, pconv_builder *builder,
                                             int64_t id, frame_list *frames, bool *is_whole);

struct v8_thread {
    uint32_t id;       /* in the profile */
    int64_t reached;   /* the time up to which its samples have been added */
    uint64_t repeated; /* samples that were left out, because they lie before that */
};

/* samples.c: uses up the tree's ticks. */
MUST_CHECK pconv_error *v8_tree_add_samples(struct v8_tree *tree, pconv_builder *builder,
                                            struct v8_thread *thread, const char *input_name);
