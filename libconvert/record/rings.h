/* The kernel's buffers: one for each CPU, shared by all events on it. */
#pragma once

#include "events/attach.h"

#include <poll.h>

struct ring {
    struct perf_event_mmap_page *page;
    size_t mapped;
    int cpu, fd;
};

/* A zeroed struct has none. */
struct rings {
    VEC(struct ring) list;
    VEC(struct pollfd) polls;
};

/* Takes smaller buffers where the kernel locks no more memory for this user. */
MUST_CHECK pconv_error *rings_map(struct rings *rings, const struct attachment *attachment,
                                  uint64_t bytes);
void rings_unmap(struct rings *rings);

void rings_wait(struct rings *rings, int milliseconds);
/* Appends the whole records that are there, and frees their room. */
void ring_drain(const struct ring *ring, struct text *records);
