#include "record/rings.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

static void unmap_all(struct rings *rings)
{
    VEC_EACH (ring, &rings->list)
        munmap(ring->page, ring->mapped);
    rings->list.count = 0;
}

static const struct ring *ring_of(const struct rings *rings, int cpu)
{
    VEC_EACH (ring, &rings->list)
        if (ring->cpu == cpu)
            return ring;
    return NULL;
}

/* Sets *refusal to an errno, or 0. */
static pconv_error *map_all(struct rings *rings, const struct attachment *attachment, size_t size,
                            int *refusal)
{
    unmap_all(rings);
    *refusal = 0;
    VEC_EACH (open, &attachment->open) {
        if (ring_of(rings, open->cpu))
            continue;
        TRY(vec_reserve(&rings->list, 1));
        void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, open->fd, 0);
        if (page == MAP_FAILED) {
            *refusal = errno;
            break;
        }
        TRY(vec_push(&rings->list, (struct ring){page, size, open->cpu, open->fd}));
    }
    return NULL;
}

pconv_error *rings_map(struct rings *rings, const struct attachment *attachment, uint64_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), size = page;
    while (size < MIN(bytes, UINT64_C(1) << 30))
        size *= 2;
    TRY_ALLOC(rings->straightened = malloc(UINT16_MAX));
    int refusal;
    do
        TRY(map_all(rings, attachment, page + size, &refusal));
    while ((refusal == EPERM || refusal == ENOMEM) && (size /= 2) >= MAX(page, (size_t)128 << 10));
    errno = refusal;
    if (refusal)
        return error_from_errno(
            "cannot map a buffer for the samples (kernel.perf_event_mlock_kb and ulimit -l bound them)");
    VEC_EACH (open, &attachment->open) {
        int owner = ring_of(rings, open->cpu)->fd;
        if (owner != open->fd && ioctl(open->fd, PERF_EVENT_IOC_SET_OUTPUT, owner) != 0)
            return error_from_errno("%s: cannot share a buffer",
                                    attachment->events.items[open->event].name);
        /* Polling any one of a ring's events is enough, as long as that event's thread lives. */
        if (attachment->events.items[open->event].attr.task)
            TRY(vec_push(&rings->polls, (struct pollfd){open->fd, POLLIN}));
    }
    return NULL;
}

void rings_unmap(struct rings *rings)
{
    unmap_all(rings);
    free(rings->list.items);
    free(rings->polls.items);
    free(rings->straightened);
    *rings = (struct rings){0};
}

bool rings_wait(struct rings *rings, int milliseconds)
{
    int ready = poll(rings->polls.items, rings->polls.count, milliseconds);
    for (size_t i = rings->polls.count; ready > 0 && i--;)
        if (rings->polls.items[i].revents & (POLLHUP | POLLERR))
            rings->polls.items[i] = rings->polls.items[--rings->polls.count];
    return !ready;
}

static uint64_t head_of(const struct ring *ring)
{
    return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

/* Samples are large, and a preview needs only their headers. */
static const struct perf_event_header *record_at(const struct rings *rings, const struct ring *ring,
                                                 uint64_t position, bool needs_samples)
{
    const char *data = (const char *)ring->page + ring->page->data_offset;
    size_t start = position % ring->page->data_size, room = ring->page->data_size - start;
    const struct perf_event_header *record = (const void *)(data + start);
    if (record->size <= room || (record->type == PERF_RECORD_SAMPLE && !needs_samples))
        return record;
    memcpy(rings->straightened, record, room);
    memcpy((char *)rings->straightened + room, data, record->size - room);
    return (const void *)rings->straightened;
}

pconv_error *rings_preview(struct rings *rings, record_fn *preview, void *context)
{
    VEC_EACH (ring, &rings->list)
        for (uint64_t head = head_of(ring); ring->previewed < head;) {
            const struct perf_event_header *record = record_at(rings, ring, ring->previewed, false);
            ring->previewed += record->size;
            TRY(record->type == PERF_RECORD_SAMPLE ? NULL : preview(context, record));
        }
    return NULL;
}

pconv_error *rings_drain(struct rings *rings, record_fn *preview, record_fn *take, void *context)
{
    VEC_EACH (ring, &rings->list)
        ring->end = head_of(ring);
    TRY(rings_preview(rings, preview, context));
    VEC_EACH (ring, &rings->list)
        for (uint64_t tail = ring->page->data_tail; tail < ring->end;) {
            const struct perf_event_header *record = record_at(rings, ring, tail, true);
            tail += record->size;
            TRY(take(context, record));
            __atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
        }
    return NULL;
}
