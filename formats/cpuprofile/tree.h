/* V8's CPU profile: a tree of calls, and the node that each sample ended in. A trace has it in
 * chunks. */
#pragma once

#include "base/json_stream.h"
#include "ingest/direct.h"

struct v8_node {
    int64_t id, parent; /* the parent is -1 until it is known */
    uint32_t frame;     /* NO_ID for the root */
    int64_t hits;
};

/* A zeroed one is empty. */
struct v8_tree {
    TABLE(struct v8_node) nodes;
    VEC(int64_t) samples, deltas; /* node ids, and nanoseconds since the sample before */
    int64_t start, end;           /* nanoseconds */
    struct text name, url;
};

void v8_tree_deinit(struct v8_tree *tree);

/* Adds what the next value holds: a whole profile, or a trace event's data. */
MUST_CHECK pconv_error *v8_tree_read(struct v8_tree *tree, pconv_builder *builder,
                                     struct json_stream *json);

MUST_CHECK pconv_error *v8_tree_add_samples(const struct v8_tree *tree, pconv_builder *builder,
                                            uint32_t thread, const char *input_name);
