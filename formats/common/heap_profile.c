#include "formats/common/heap_profile.h"

#include <math.h>

/* An allocator that is linked into the program is known only by these names. */
#define ALLOCATING_FUNCTIONS                                                                     \
    "(je_|_rjem_(je_)?|tc_)?((m|c|re|v|pv)alloc|(m|r|x)allocx|(posix_)?memalign|aligned_alloc)|" \
    "(_rjem_)?(je_)?(malloc_default|prof_(backtrace|tctx_create).*)|"                            \
    "tc_new.*|tcmalloc::.*|operator new(\\[\\])?"

#define MOST_LIBRARY_PARTS 8

bool heap_amounts_scan(char **at, struct heap_amounts *amounts)
{
    return scan_amount(at, &amounts->in_use[0], ':') && scan_amount(at, &amounts->in_use[1], '[') &&
           scan_amount(at, &amounts->allocated[0], ':') &&
           scan_amount(at, &amounts->allocated[1], ']');
}

static pconv_error *add_events(pconv_builder *builder, const char *objects, const char *space,
                               bool is_default, uint32_t events[2])
{
    TRY(builder_add_event(
        builder, &(struct event_spec){objects, "count", .lacks_counts = true, .is_bare_type = true},
        &events[0]));
    return builder_add_event(builder,
                             &(struct event_spec){space, "bytes", .is_default = is_default,
                                                  .lacks_counts = true, .is_bare_type = true},
                             &events[1]);
}

pconv_error *heap_profile_start(struct heap_profile *heap, struct address_stacks *stacks,
                                bool has_allocated)
{
    const struct history *history = builder_history(stacks->builder);
    VEC_EACH (region, &history->regions) {
        const char *name = file_name_of(history_file(history, region->file)->path);
        if ((starts_with(name, "libjemalloc") || starts_with(name, "libtcmalloc")) &&
            stacks->allocator.count < MOST_LIBRARY_PARTS)
            TRY(vec_push(&stacks->allocator,
                         (struct extent){region->start, region->end - region->start}));
    }
    heap->allocated[0] = heap->allocated[1] = NO_ID;
    if (has_allocated)
        TRY(add_events(stacks->builder, "alloc_objects", "alloc_space", false, heap->allocated));
    TRY(add_events(stacks->builder, "inuse_objects", "inuse_space", true, heap->in_use));
    return builder_prune_stacks(stacks->builder, ALLOCATING_FUNCTIONS, "");
}

/* Bytes are sampled at random, so an object of some size is seen with the chance 1 -
 * e^(-size/rate). */
static pconv_error *add_pair(const struct heap_profile *heap, pconv_builder *builder,
                             struct sample_spec sample, const uint32_t events[2],
                             const int64_t amounts[2])
{
    bool is_sampled = heap->rate > 1 && amounts[0] && amounts[1];
    double scale =
        is_sampled
            ? 1 / (1 - exp(-fabs((double)amounts[1] / (double)amounts[0]) / (double)heap->rate))
            : 1;
    for (size_t i = 0; i < 2 && events[i] != NO_ID; i++) {
        sample.event = events[i];
        sample.weight.digits =
            is_sampled
                ? (int64_t)heap->to_integer(fmax(fmin((double)amounts[i] * scale, 0x1p62), -0x1p62))
                : amounts[i];
        if (amounts[i])
            TRY(builder_add_sample(builder, sample));
    }
    return NULL;
}

pconv_error *heap_profile_add(const struct heap_profile *heap, struct address_stacks *stacks,
                              const struct heap_amounts *amounts)
{
    struct sample_spec sample = plain_sample(0, 0, 0, (struct decimal){0});
    TRY(builder_add_stack(stacks->builder, &stacks->frames, &sample.stack));
    TRY(builder_add_thread(stacks->builder, (struct task_ids){UNKNOWN, UNKNOWN}, NULL, 0,
                           &sample.thread));
    TRY(add_pair(heap, stacks->builder, sample, heap->allocated, amounts->allocated));
    return add_pair(heap, stacks->builder, sample, heap->in_use, amounts->in_use);
}
