/* The fields of tracepoints, from the descriptions that a recording carries. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/table.h"
#include "base/text.h"

struct tracepoint_field {
    const char *name;
    uint32_t offset, size;
    bool is_signed, is_text;
    bool is_indirect, is_relative; /* it holds the place of its content, perhaps from its own end */
};

struct tracepoint {
    uint64_t id;
    const char *name; /* SYSTEM:NAME */
    const struct tracepoint_field *fields;
    size_t field_count;
};

/* A zeroed struct is empty. */
struct tracepoints {
    TABLE(struct tracepoint, id) list;
    struct arena arena;
};

/* Overruns the data if it is malformed. */
MUST_CHECK pconv_error *tracepoints_read(struct tracepoints *tracepoints, struct cursor *data);
void tracepoints_deinit(struct tracepoints *tracepoints);

/* NULL if it is not described. */
const struct tracepoint *tracepoints_find(const struct tracepoints *tracepoints, uint64_t id);

/* False if the sample's data has no such number. */
bool tracepoint_number(const struct tracepoint *tracepoint, const char *name, struct cursor raw,
                       int64_t *number);
/* Appends the numbers and the strings, as chunk_set_labels takes them. */
void tracepoint_add_labels(const struct tracepoint *tracepoint, struct cursor raw,
                           struct text *labels);
