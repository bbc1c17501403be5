#include "ingest/address_cache.h"

#include "base/cursor.h"
#include "base/pages.h"

#define FEWEST_SLOTS ((size_t)1 << 9)
/* Beyond this, most entries belong to processes that have ended, and forgetting is cheaper. */
#define MOST_SLOTS ((size_t)1 << 18)

/* With fewer entries than this for each scope, the processes are short-lived. */
#define ENTRIES_OF_A_LASTING_SCOPE 256
#define MOST_SLOTS_IN_CHURN ((size_t)1 << 13)

static void free_slots(struct address_table *table)
{
    pages_free(table->slots, table->capacity * sizeof *table->slots);
}

static pconv_error *make_room(struct address_table *table)
{
    if (table->capacity == MOST_SLOTS ||
        (table->capacity >= MOST_SLOTS_IN_CHURN &&
         table->count < table->scopes * ENTRIES_OF_A_LASTING_SCOPE)) {
        memset(table->slots, 0, table->capacity * sizeof *table->slots);
        table->count = table->scopes = 0;
        return NULL;
    }
    struct address_table larger = {0};
    larger.capacity =
        MAX(table->capacity * (table->capacity < MOST_SLOTS / 8 ? 4 : 2), FEWEST_SLOTS);
    TRY_ALLOC(larger.slots = pages_allocate(larger.capacity * sizeof *larger.slots));
    for (size_t i = 0; i < table->capacity; i++) {
        const struct resolved *old = &table->slots[i];
        if (old->scope)
            *slot_for(&larger, old->address, old->scope) = *old;
    }
    free_slots(table);
    table->slots = larger.slots;
    table->capacity = larger.capacity;
    return NULL;
}

__attribute__((noinline)) static pconv_error *resolve(struct address_cache *cache,
                                                      const struct sighting *sighting,
                                                      uint64_t address, bool exact,
                                                      const struct resolved **resolved)
{
    struct resolved found = {address, scope_of(sighting, exact), .validity = ALWAYS};
    struct raw_frame raw = sighting_place(cache, sighting, address, exact, &found.validity);
    TRY(builder_intern_raw_frame(cache->builder, raw, &found.frame));
    struct address_table *table = table_of(cache, sighting);
    if (table->count * 2 >= table->capacity)
        TRY(make_room(table));
    struct resolved *slot = slot_for(table, address, found.scope);
    table->count += !slot->scope;
    /* Spaces are numbered as they begin, so a higher one is a new process. */
    table->scopes += found.scope > table->last_scope;
    table->last_scope = MAX(table->last_scope, found.scope);
    *slot = found;
    *resolved = slot;
    return NULL;
}

static inline void narrow(struct validity *validity, struct validity by)
{
    *validity = (struct validity){MAX(validity->first, by.first), MIN(validity->last, by.last)};
}

static inline pconv_error *find_own(struct address_cache *cache, const struct sighting *sighting,
                                    const uint8_t *addresses, size_t count, bool exact,
                                    uint32_t *frames, struct validity *of_all)
{
    uint32_t scope = scope_of(sighting, exact);
    const struct address_table *table = table_of(cache, sighting);
    struct validity validity = *of_all;
    /* The table does not fit the processor's caches, so start all the loads before using any. */
    for (size_t i = 1; i < count; i++)
        address_cache_prefetch(cache, sighting, load_u64(addresses + 8 * i, false), exact);
    for (size_t i = 0; i < count; i++) {
        uint64_t address = load_u64(addresses + 8 * i, false);
        const struct resolved *slot = slot_for(table, address, scope);
        if (UNLIKELY(!slot->scope || !holds_at(slot->validity, sighting->when)))
            TRY(resolve(cache, sighting, address, exact, &slot));
        frames[i] = slot->frame;
        narrow(&validity, slot->validity);
    }
    *of_all = validity;
    return NULL;
}

/* An address of shared code, as it was in the region that first mapped that code. */
struct moved {
    uint64_t address;
    uint32_t region; /* NO_ID for code that is not shared */
};

static inline uint32_t scope_of_moved(struct moved moved, bool exact)
{
    return (moved.region + 1) << 1 | exact;
}

static inline pconv_error *find_moved(struct address_cache *cache, struct moved moved, bool exact,
                                      uint32_t *frame)
{
    struct address_table *table = &cache->shared;
    uint32_t scope = scope_of_moved(moved, exact);
    const struct resolved *slot = slot_for(table, moved.address, scope);
    *frame = slot->frame;
    if (LIKELY(slot->scope))
        return NULL;
    struct raw_frame raw = {moved.address, moved.region, NO_ID, SIDE_USER, !exact};
    TRY(builder_intern_raw_frame(cache->builder, raw, frame));
    if (table->count * 2 >= table->capacity)
        TRY(make_room(table));
    *slot_for(table, moved.address, scope) = (struct resolved){moved.address, scope, *frame};
    table->count++;
    return NULL;
}

static pconv_error *find_shared(struct address_cache *cache, const struct sighting *sighting,
                                const uint8_t *addresses, size_t count, bool exact,
                                uint32_t *frames, struct validity *of_all)
{
    struct moved moved[LONGEST_REMEMBERED];
    for (size_t i = 0; i < count; i++) {
        uint64_t address = load_u64(addresses + 8 * i, false);
        const struct shared_stretch *stretch = shared_code_find(
            cache->shared_code, cache->builder, sighting->space, address - !exact, sighting->when);
        moved[i].region = NO_ID;
        if (!stretch)
            continue;
        moved[i] = (struct moved){address + stretch->shift, stretch->region};
        narrow(of_all, stretch->validity);
        address_table_prefetch(&cache->shared, moved[i].address, scope_of_moved(moved[i], exact));
    }
    for (size_t i = 0; i < count; i++)
        TRY(moved[i].region == NO_ID
                ? find_own(cache, sighting, addresses + 8 * i, 1, exact, &frames[i], of_all)
                : find_moved(cache, moved[i], exact, &frames[i]));
    return NULL;
}

static inline pconv_error *find_each(struct address_cache *cache, const struct sighting *sighting,
                                     const uint8_t *addresses, size_t count, bool exact,
                                     uint32_t *frames, struct validity *of_all)
{
    /* A JIT may list code that lies inside a file, so its process cannot go by regions alone. */
    bool may_share = cache->shared_code && sighting->side == SIDE_USER &&
                     count <= LONGEST_REMEMBERED &&
                     jit_index_owner(&cache->builder->capture->code.jit, sighting->space) == NO_ID;
    return may_share ? find_shared(cache, sighting, addresses, count, exact, frames, of_all)
                     : find_own(cache, sighting, addresses, count, exact, frames, of_all);
}

static pconv_error *start_table(struct address_cache *cache, const struct sighting *sighting)
{
    if (sighting->side == SIDE_USER && shared_code_pays(cache->builder)) {
        TRY_ALLOC(cache->shared_code = calloc(1, sizeof *cache->shared_code));
        TRY(make_room(&cache->shared));
    }
    return make_room(table_of(cache, sighting));
}

static pconv_error *find_callers(struct address_cache *cache, const struct sighting *sighting,
                                 const uint8_t *addresses, size_t count, uint32_t *frames)
{
    struct last_run *last = &table_of(cache, sighting)->last_run;
    if (last->scope != scope_of(sighting, false) || !holds_at(last->validity, sighting->when)) {
        last->scope = scope_of(sighting, false);
        last->validity = ALWAYS;
        last->count = 0;
    }
    uint64_t *known = last->addresses + LONGEST_REMEMBERED - count;
    uint32_t *known_frames = last->frames + LONGEST_REMEMBERED - count;
    size_t fresh = count, fewest = count - MIN(count, last->count);
    while (fresh > fewest && known[fresh - 1] == load_u64(addresses + 8 * (fresh - 1), false))
        fresh--;
    last->count = 0;
    TRY(find_each(cache, sighting, addresses, fresh, false, known_frames, &last->validity));
    memcpy(known, addresses, 8 * fresh);
    memcpy(frames, known_frames, count * sizeof *frames);
    last->count = count;
    return NULL;
}

pconv_error *address_cache_find(struct address_cache *cache, const struct sighting *sighting,
                                const void *addresses, size_t count, bool exact, uint32_t *frames)
{
    if (UNLIKELY(!table_of(cache, sighting)->slots))
        TRY(start_table(cache, sighting));
    if (!exact && count > 1 && count <= LONGEST_REMEMBERED)
        return find_callers(cache, sighting, addresses, count, frames);
    struct validity ignored = ALWAYS;
    return find_each(cache, sighting, addresses, count, exact, frames, &ignored);
}

void address_cache_deinit(struct address_cache *cache)
{
    free_slots(&cache->user);
    free_slots(&cache->others);
    free_slots(&cache->shared);
    free(cache->shared_code);
}
