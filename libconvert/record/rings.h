/* The kernel's buffers: one for each CPU, shared by all events on it. */
#pragma once

#include "events/attach.h"

#include <poll.h>

struct ring {
    struct perf_event_mmap_page *page;
    size_t mapped;
    int cpu, fd;
    uint64_t end, previewed; /* of the records to take in this round, and of those shown ahead */
};

/* A zeroed struct has none. */
struct rings {
    VEC(struct ring) list;
    VEC(struct pollfd) polls;
    uint64_t *straightened; /* a record that wraps around the end of its buffer */
};

/* Takes smaller buffers where the kernel locks no more memory for this user. */
MUST_CHECK pconv_error *rings_map(struct rings *rings, const struct attachment *attachment,
                                  uint64_t bytes);
void rings_unmap(struct rings *rings);

/* Returns whether it waited that long in vain. */
bool rings_wait(struct rings *rings, int milliseconds);

typedef pconv_error *record_fn(void *context, const struct perf_event_header *record);

/* Shows the new records, except for the samples, and leaves them in the buffers. */
MUST_CHECK pconv_error *rings_preview(struct rings *rings, record_fn *preview, void *context);
/*
 * Hands the records that are there to `take`, and frees their room. Before that, `preview` has
 * seen every earlier record of any CPU, except for the samples.
 */
MUST_CHECK pconv_error *rings_drain(struct rings *rings, record_fn *preview, record_fn *take,
                                    void *context);
