/*
 * Finds the range that covered an address at a given time. As with mmap records and JIT code, later
 * ranges replace parts of earlier ones, and none is ever removed.
 *
 * Add ranges in time order, seal, then look up from any thread. Sealing takes O(n log n) and a
 * look-up O(log^2 n), however the ranges overlap.
 */
#pragma once

#include "base/vec.h"

/* The times, both included, over which an answer holds. Look-ups only ever narrow it. */
struct validity {
    uint64_t first, last;
};

#define ALWAYS ((struct validity){0, UINT64_MAX})

static inline bool holds_at(struct validity validity, uint64_t when)
{
    return validity.first <= when && when <= validity.last;
}

/* Narrows the validity of an answer about `time`, given that something changed at `since`. */
static inline void validity_narrow(struct validity *validity, uint64_t time, uint64_t since)
{
    if (since <= time)
        validity->first = MAX(validity->first, since);
    else
        validity->last = MIN(validity->last, since - 1);
}

struct timed_range {
    uint64_t start, end;
    uint64_t since;
    uint32_t value;
};

struct range_history {
    VEC(struct timed_range) ranges;
    struct range_tree *tree; /* NULL while the ranges are few enough to scan */
    bool has_overlaps;       /* set by sealing */
};

MUST_CHECK pconv_error *range_history_add(struct range_history *history, struct timed_range range);

/* May be called again after more ranges were added. */
MUST_CHECK pconv_error *range_history_seal(struct range_history *history);

/* The last range added that covers the address and has begun by `time`, or NULL. */
const struct timed_range *range_history_find(const struct range_history *history, uint64_t address,
                                             uint64_t time, struct validity *validity);

/* The next two identify a range by its position in `ranges`, and return SIZE_MAX for none. */

/* The last range that covers the address, among the first `count`. */
size_t range_history_find_before(const struct range_history *history, uint64_t address,
                                 size_t count);

/*
 * The first later range that covers any of `part`, which lies inside range `number`. To bound the
 * time, only the first 32 pieces into which other ranges cut `part` are examined.
 */
size_t range_history_overwritten_by(const struct range_history *history, size_t number,
                                    const struct timed_range *part);

size_t range_history_bytes(const struct range_history *history);
void range_history_deinit(struct range_history *history);
