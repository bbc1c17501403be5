#include "symbolize/routines.h"

#include "base/sort.h"
#include "symbolize/symbolizer.h"
#include "symbols/elf/binary.h"
#include "unwind/rule_cache.h"

struct place {
    uint64_t part; /* the key */
    uint64_t offset;
    uint32_t location;
};

/* One part of a code map, whose call-frame information is loaded only if its symbols fall short. */
struct finder {
    const struct symbol_source *source;
    struct symbol_source holder;
    struct rule_cache *rules;
    bool has_looked_for_rules;
};

static void finder_deinit(struct finder *finder)
{
    source_close(&finder->holder);
    *finder = (struct finder){0};
}

static pconv_error *load_rules(struct finder *finder)
{
    SCOPED(elf_file_close) struct elf_file *binary = NULL;
    finder->has_looked_for_rules = true;
    TRY(binary_reopen(finder->source, &binary));
    const struct architecture *architecture =
        binary ? architecture_of_elf(binary->header.e_machine) : NULL;
    if (!architecture || binary->header.e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    return source_absorb(&finder->holder,
                         rule_cache_hold(&finder->holder, finder->source->locator->store->cache,
                                         binary, architecture, &finder->rules));
}

static pconv_error *find_extent(struct finder *finder, uint64_t offset, struct extent *extent)
{
    uint64_t address;
    *extent = (struct extent){0};
    if (!source_address_of(finder->source, offset, &address))
        return NULL;
    *extent = source_function_at(finder->source, address);
    if (!extent->size && !finder->has_looked_for_rules)
        TRY(load_rules(finder));
    if (!extent->size && finder->rules)
        *extent = rule_cache_function_at(finder->rules, address);
    if (address - extent->start > offset)
        extent->size = 0;
    extent->start += offset - address;
    return NULL;
}

pconv_error *routines_find_extent(struct code_map *map, struct position position,
                                  struct extent *extent)
{
    SCOPED(finder_deinit) struct finder finder = {0};
    TRY(code_map_source(map, position.part, &finder.source));
    return find_extent(&finder, position.offset, extent);
}

static pconv_error *add_routine(struct capture *capture, struct finder *finder,
                                const struct place *place)
{
    struct profile *profile = capture->profile;
    struct location *location = &profile->locations.items[place->location];
    struct extent extent = {0};
    if (!location->routine)
        TRY(find_extent(finder, place->offset, &extent));
    if (!extent.size)
        return NULL;
    struct routine routine = {
        .offset = location->offset - (place->offset - extent.start),
        .module = location->module,
        .version = finder->source->kind == SYMBOLS_JITDUMP ? (uint32_t)(extent.start >> 32) : 0,
        .size = extent.size,
        .map = &capture->code,
        .part = (uint32_t)place->part,
        .offset_in_part = extent.start};
    uint32_t id;
    TRY(table_intern(&profile->routines, &routine, &id));
    /* An earlier input may have given only its start. */
    profile->routines.items[id] = routine;
    location->routine = id + 1;
    return NULL;
}

/* Its part is NO_ID if the frame needs no routine, or can have none. */
static struct position position_of(const struct capture *capture, const struct raw_frame *raw)
{
    const struct code_map *map = &capture->code;
    const struct mapped_file *file = capture_file_of(capture, raw);
    bool is_named = profile_location_of(capture->profile, raw->frame)->line != NO_ID;
    if (is_named ? !capture->symbolizer->shows_code : !file || file->kind == CODE_ANONYMOUS)
        return (struct position){.part = NO_ID};
    struct found_code code = {{.source = raw->jit, .code = raw->region}, raw->region};
    return code_map_position(map, code, raw_frame_target(raw));
}

pconv_error *routines_find(struct capture *capture)
{
    const struct symbol_options *options = capture->symbolizer->options;
    if (options->no_symbolize || options->no_native)
        return NULL;
    AUTO_FREE VEC(struct place) places = {0};
    VEC_EACH (raw, &capture->raw_frames) {
        if (vec_last(&capture->raw_frames) - raw >= LOOK_AHEAD)
            __builtin_prefetch(profile_location_of(capture->profile, raw[LOOK_AHEAD].frame));
        struct position position = position_of(capture, raw);
        if (position.part != NO_ID)
            TRY(vec_push(&places,
                         (struct place){position.part, position.offset,
                                        capture->profile->frames.items[raw->frame].location}));
    }
    TRY(vec_sort_by_key(&places));
    SCOPED(finder_deinit) struct finder finder = {0};
    VEC_EACH (place, &places) {
        if (place == places.items || place->part != place[-1].part) {
            finder_deinit(&finder);
            TRY(code_map_source(&capture->code, (uint32_t)place->part, &finder.source));
        }
        TRY(add_routine(capture, &finder, place));
    }
    return NULL;
}

static int compare_routines(const void *left, const void *right, void *context)
{
    const struct routine *all = context, *a = &all[*(const uint32_t *)left],
                         *b = &all[*(const uint32_t *)right];
    return a->module != b->module ? COMPARE(a->module, b->module) : COMPARE(a->offset, b->offset);
}

pconv_error *routines_share(struct profile *profile)
{
    const struct routine *all = profile->routines.items;
    AUTO_FREE VEC(uint32_t) order = {0};
    for (uint32_t id = 0; id < profile->routines.count; id++)
        if (all[id].map && !all[id].version)
            TRY(vec_push(&order, id));
    if (!order.count)
        return NULL;
    qsort_r(order.items, order.count, sizeof *order.items, compare_routines, (void *)all);
    VEC_EACH (location, &profile->locations) {
        if (location->routine || location->line != NO_ID)
            continue;
        size_t low = 0, high = order.count;
        while (high - low > 1) {
            size_t middle = low + (high - low) / 2;
            const struct routine *tried = &all[order.items[middle]];
            bool is_after = tried->module != location->module ? tried->module > location->module
                                                              : tried->offset > location->offset;
            *(is_after ? &high : &low) = middle;
        }
        const struct routine *found = &all[order.items[low]];
        if (found->module == location->module && location->offset - found->offset < found->size)
            location->routine = order.items[low] + 1;
    }
    return NULL;
}
