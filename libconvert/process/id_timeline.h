/* A number for each pid or tid, which changes over time. Set in time order, seal, then look up. */
#pragma once

#include "base/range_history.h"
#include "base/table.h"

struct timeline_id {
    int32_t id;

    uint32_t latest;
    uint32_t first_change, changes; /* once sealed */
};

struct timeline_change {
    uint64_t since;
    uint32_t owner; /* an index into `ids` */
    uint32_t value;
};

struct id_timeline {
    TABLE(struct timeline_id, id) ids;
    VEC(struct timeline_change) changes;
};

MUST_CHECK pconv_error *id_timeline_set(struct id_timeline *timeline, int32_t id, uint64_t since,
                                        uint32_t value);

/* The value that was set last, or NO_ID. */
uint32_t id_timeline_latest(const struct id_timeline *timeline, int32_t id);

MUST_CHECK pconv_error *id_timeline_seal(struct id_timeline *timeline);

/* The value at that time, or NO_ID. */
uint32_t id_timeline_find(const struct id_timeline *timeline, int32_t id, uint64_t time,
                          struct validity *validity);

/* The first value that was set, or NO_ID. */
uint32_t id_timeline_earliest(const struct id_timeline *timeline, int32_t id);

void id_timeline_deinit(struct id_timeline *timeline);
