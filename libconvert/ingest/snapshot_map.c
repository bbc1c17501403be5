#include "ingest/snapshot_map.h"

#include "base/sort.h"

/* Further than this, too many of the names are right. */
#define REACH (UINT64_C(32) << 10)

/* The last time at which unlisted code ran at an address. */
struct contradiction {
    uint64_t address, time;
    uint32_t frame;
};

typedef VEC(struct contradiction) contradiction_list;

static uint32_t space_of(const pconv_builder *builder, const struct jit_source *source)
{
    uint32_t id = (uint32_t)(source - builder->jit.sources.items);
    for (uint32_t space = 0; space < builder->history.spaces.count; space++)
        if (builder->jit.processes[space].map == id && builder->jit.processes[space].dump == NO_ID)
            return space;
    return NO_ID;
}

bool snapshot_map_is(const pconv_builder *builder, const struct jit_source *source)
{
    uint32_t space = space_of(builder, source);
    const struct runtime *runtime = space == NO_ID ? NULL : builder->jit.traits[space].runtime;
    return runtime && runtime->writes_snapshots;
}

/* Stubs and the interpreter are never freed, and only methods have parameters in their names. */
static bool is_method(const struct jit_code *code)
{
    return ends_with(code->name, ")") && strchr(code->name, '.');
}

static pconv_error *list_unlisted(const pconv_builder *builder, uint32_t space,
                                  const struct validity *times, contradiction_list *unlisted)
{
    const struct history *history = &builder->history;
    VEC_EACH (raw, &builder->raw_frames) {
        const struct region *region =
            raw->jit == NO_ID && raw->region != NO_ID ? &history->regions.items[raw->region] : NULL;
        if (region && region->space == space && times[raw->frame].last != UINT64_MAX &&
            history->files.files.items[region->file].kind == CODE_ANONYMOUS)
            TRY(vec_push(unlisted, (struct contradiction){raw_frame_target(raw),
                                                          times[raw->frame].last, raw->frame}));
    }
    return vec_sort_by_key(unlisted);
}

/* A return address that no other follows may be any word that was on the stack. */
static pconv_error *keep_believable(const pconv_builder *builder, contradiction_list *unlisted)
{
    const struct profile *profile = builder->profile;
    AUTO_FREE bool *is_in_doubt = calloc(profile->frames.count + 1, sizeof *is_in_doubt);
    TRY_ALLOC(is_in_doubt);
    VEC_EACH (found, unlisted)
        is_in_doubt[found->frame] = builder_raw_frame(builder, found->frame)->is_return;
    for (size_t id = builder->first_stack; id < profile->stacks.count; id++) {
        struct stack stack = profile->stacks.items[id];
        for (uint32_t depth = 0; depth + 1 < stack.depth; depth++) {
            if (LIKELY(!is_in_doubt[stack.frames[depth]]))
                continue;
            const struct raw_frame *next = builder_raw_frame(builder, stack.frames[depth + 1]);
            is_in_doubt[stack.frames[depth]] = !next || next->region == NO_ID;
        }
    }
    size_t kept = 0;
    VEC_EACH (found, unlisted)
        if (!is_in_doubt[found->frame])
            unlisted->items[kept++] = *found;
    unlisted->count = kept;
    return NULL;
}

/* Code beyond the last method was compiled after the map was written, and has replaced nothing. */
static pconv_error *keep_those_between_methods(const struct jit_table *table,
                                               contradiction_list *unlisted)
{
    AUTO_FREE VEC(uint64_t) starts = {0};
    VEC_EACH (code, &table->codes)
        if (is_method(code))
            TRY(vec_push(&starts, code->start));
    TRY(vec_sort_by_key(&starts));
    size_t kept = 0;
    VEC_EACH (found, unlisted) {
        size_t before = vec_count_up_to(&starts, found->address);
        if (before && before < starts.count &&
            starts.items[before] - starts.items[before - 1] <= 4 * REACH)
            unlisted->items[kept++] = *found;
    }
    unlisted->count = kept;
    return NULL;
}

static bool is_contradicted(const contradiction_list *unlisted, uint64_t address,
                            uint64_t last_seen)
{
    size_t first = count_below(unlisted->items, unlisted->count, sizeof *unlisted->items,
                               address - MIN(address, REACH));
    size_t end = vec_count_up_to(unlisted, saturating_add(address, REACH));
    for (size_t i = first; i < end; i++)
        if (unlisted->items[i].time >= last_seen)
            return true;
    return false;
}

pconv_error *snapshot_map_withhold(pconv_builder *builder, uint32_t source,
                                   const struct validity *times)
{
    const struct jit_source *map = &builder->jit.sources.items[source];
    AUTO_FREE contradiction_list unlisted = {0};
    TRY(list_unlisted(builder, space_of(builder, map), times, &unlisted));
    if (unlisted.count)
        TRY(keep_those_between_methods(map->table, &unlisted));
    if (unlisted.count)
        TRY(keep_believable(builder, &unlisted));
    if (!unlisted.count)
        return NULL;
    VEC_EACH (raw, &builder->raw_frames)
        if (raw->jit == source &&
            is_contradicted(&unlisted, raw_frame_target(raw), times[raw->frame].last) &&
            is_method(&map->table->codes.items[raw->region]))
            TRY(vec_push(&builder->untimed.amendments,
                         (struct amendment){raw->frame, AMEND_WITHHOLD}));
    return NULL;
}
