#include "symbolize/snapshot_map.h"

#include "base/sort.h"

/* How far from unlisted code names are withheld. Beyond this, most of them are right. */
#define REACH (UINT64_C(32) << 10)

/* The last time at which unlisted code ran at an address. */
struct contradiction {
    uint64_t address, time;
};

typedef VEC(struct contradiction) contradiction_list;

static uint32_t space_of(const struct capture *capture, const struct jit_source *source)
{
    uint32_t id = (uint32_t)(source - capture->code.jit.sources.items);
    for (uint32_t space = 0; space < capture->code.history.spaces.count; space++)
        if (capture->code.jit.processes[space].map == id &&
            capture->code.jit.processes[space].dump == NO_ID)
            return space;
    return NO_ID;
}

bool snapshot_map_is(const struct capture *capture, const struct jit_source *source)
{
    uint32_t space = space_of(capture, source);
    const struct runtime *runtime = space == NO_ID ? NULL : capture->code.jit.traits[space].runtime;
    return runtime && runtime->writes_snapshots;
}

/* Stubs and the interpreter are never freed, and only methods have parameters in their names. */
static bool is_method(const struct jit_code *code)
{
    return ends_with(code->name, ")") && strchr(code->name, '.');
}

/*
 * A sighting of a frame is one number, so that the last is the largest: a coarse time in the upper
 * half, and the stack in the lower. It is 0 for a frame that was never seen.
 */
#define UNDATED UINT32_MAX

static uint32_t time_of(uint64_t sighting)
{
    return (uint32_t)(sighting >> 32);
}

static void find_last_sightings(const struct capture *capture, uint64_t *of_frame)
{
    const struct origin *origin = &capture->code.origin;
    uint64_t step = (origin->last_time - origin->first_time) / INT32_MAX + 1;
    /* Stacks are mostly in the order of time, so going backwards seldom has anything to store. */
    for (uint32_t i = (uint32_t)capture->untimed.stack_times.count; i-- > 0;) {
        uint64_t time = capture->untimed.stack_times.items[i].last;
        uint64_t coarse = MIN((time - MIN(time, origin->first_time)) / step, UNDATED - 1) + 1;
        uint64_t sighting = coarse << 32 | (capture->stacks.first + i);
        struct stack stack = capture->profile->stacks.items[capture->stacks.first + i];
        for (uint32_t depth = 0; depth < stack.depth; depth++)
            if (of_frame[stack.frames[depth]] < sighting)
                of_frame[stack.frames[depth]] = sighting;
    }
}

/* A return address that no other follows may be any word that was on the stack. */
static bool is_believable(const struct capture *capture, const struct raw_frame *raw, uint32_t id)
{
    struct stack stack = capture->profile->stacks.items[id];
    for (uint32_t depth = 0; raw->is_return && depth + 1 < stack.depth; depth++) {
        if (stack.frames[depth] != raw->frame)
            continue;
        const struct raw_frame *next = capture_raw_frame(capture, stack.frames[depth + 1]);
        if (next && next->region != NO_ID)
            return true;
    }
    return !raw->is_return;
}

static pconv_error *list_unlisted(const struct capture *capture, uint32_t space,
                                  const uint64_t *sightings, contradiction_list *unlisted)
{
    const struct history *history = &capture->code.history;
    VEC_EACH (raw, &capture->raw_frames) {
        if (raw->jit != NO_ID || raw->region == NO_ID)
            continue;
        const struct region *region = &history->regions.items[raw->region];
        uint64_t last = sightings[raw->frame];
        if (region->space == space && last && time_of(last) != UNDATED &&
            history->files.files.items[region->file].kind == CODE_ANONYMOUS &&
            is_believable(capture, raw, (uint32_t)last))
            TRY(vec_push(unlisted, (struct contradiction){raw_frame_target(raw), time_of(last)}));
    }
    return vec_sort_by_key(unlisted);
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

static bool is_contradicted(const contradiction_list *unlisted, uint64_t address, uint64_t time)
{
    size_t first = count_below(unlisted->items, unlisted->count, sizeof *unlisted->items,
                               address - MIN(address, REACH));
    uint64_t furthest = saturating_add(address, REACH);
    for (size_t i = first; i < unlisted->count && unlisted->items[i].address <= furthest; i++)
        if (unlisted->items[i].time >= time)
            return true;
    return false;
}

static pconv_error *withhold_from(struct capture *capture, uint32_t source,
                                  const uint64_t *sightings)
{
    const struct jit_source *map = &capture->code.jit.sources.items[source];
    AUTO_FREE contradiction_list unlisted = {0};
    TRY(list_unlisted(capture, space_of(capture, map), sightings, &unlisted));
    if (unlisted.count)
        TRY(keep_those_between_methods(map->table, &unlisted));
    if (!unlisted.count)
        return NULL;
    VEC_EACH (raw, &capture->raw_frames)
        if (raw->jit == source &&
            is_contradicted(&unlisted, raw_frame_target(raw), time_of(sightings[raw->frame])) &&
            is_method(&map->table->codes.items[raw->region]))
            TRY(vec_push(&capture->untimed.amendments,
                         (struct amendment){raw->frame, AMEND_WITHHOLD}));
    return NULL;
}

static bool has_unlisted_code(const struct capture *capture)
{
    VEC_EACH (raw, &capture->raw_frames) {
        const struct mapped_file *file = capture_file_of(capture, raw);
        if (file && file->kind == CODE_ANONYMOUS)
            return true;
    }
    return false;
}

pconv_error *snapshot_map_withhold(struct capture *capture)
{
    if (!capture->untimed.needs_times || !has_unlisted_code(capture))
        return NULL;
    AUTO_FREE uint64_t *sightings = NULL;
    for (uint32_t source = 0; source < capture->code.jit.sources.count; source++) {
        if (!snapshot_map_is(capture, &capture->code.jit.sources.items[source]))
            continue;
        if (!sightings) {
            TRY_ALLOC(sightings = calloc(capture->profile->frames.count, sizeof *sightings));
            find_last_sightings(capture, sightings);
        }
        TRY(withhold_from(capture, source, sightings));
    }
    return NULL;
}
