#include "ingest/shared_code.h"

#define MANY_SPACES 32

bool shared_code_pays(const pconv_builder *builder)
{
    return !builder->profile->keeps_timeline &&
           builder->capture->code.history.spaces.count > MANY_SPACES;
}

bool shared_stretch_fill(struct shared_stretch *stretch, const pconv_builder *builder,
                         uint32_t space, uint64_t address, uint64_t when)
{
    const struct history *history = &builder->capture->code.history;
    struct validity validity = ALWAYS;
    uint32_t id = history_find_region(history, space, address, when, &validity);
    uint32_t shared = builder_shared_region(builder, id);
    if (shared == NO_ID)
        return false;
    const struct region *region = &history->regions.items[id];
    *stretch = (struct shared_stretch){
        address, 1, history->regions.items[shared].start - region->start, validity, space, shared};
    /* The answer holds for the whole region only if no other mapping can hide a part of it. */
    if (history_never_hides(history, space, id)) {
        stretch->start = region->start;
        stretch->size = region->end - region->start;
    }
    return true;
}
