/* What the public functions of a builder keep between calls. */
#pragma once

#include "ingest/direct.h"

struct interpreter_symbol {
    uint32_t id;
    uint32_t name, file, start_line; /* in the feed's strings */
    enum frame_kind kind;
};

/* A frame that waits for its symbol, which may come after it. */
struct interpreter_frame {
    uint64_t packed;
    uint32_t frame;
};

struct feed {
    uint32_t event; /* NO_ID until there is one */
    int64_t period;
    uint64_t samples;
    bool has_owner; /* the origin's is that of a process */
    struct string_pool strings;
    TABLE(struct interpreter_symbol) symbols;
    TABLE(struct interpreter_frame) interpreter_frames;
    frame_list frames;
};

/* Both accept a builder that was never fed. */
MUST_CHECK pconv_error *feed_finish(pconv_builder *builder);
void feed_destroy(pconv_builder *builder);
