/*
 * One thread's cache from addresses to frames, so that most addresses cost one hash probe. An entry
 * is valid for as long as the mapping at its address is.
 */
#pragma once

#include "ingest/shared_code.h"

struct resolved {
    uint64_t address;
    uint32_t scope; /* the address space, and whether it is exact; 0 in a free slot */
    uint32_t frame;
    struct validity validity;
};

#define LONGEST_REMEMBERED 256

/*
 * The previous list of return addresses. The next one usually shares its outermost part, which then
 * needs no look-ups. The list is stored at the end of its arrays.
 */
struct last_run {
    uint32_t scope;
    size_t count;
    struct validity validity;
    uint64_t addresses[LONGEST_REMEMBERED];
    uint32_t frames[LONGEST_REMEMBERED];
};

struct address_table {
    struct resolved *slots;
    size_t capacity, count;
    uint32_t last_scope;
    size_t scopes; /* about how many have entries */
    struct last_run last_run;
};

/* Zeroed, with its builder set, it is empty. */
struct address_cache {
    pconv_builder *builder;
    /* The kernel's addresses stay in use while processes come and go, so they are kept apart. */
    struct address_table user, others;
    struct shared_code *shared_code; /* NULL where it does not pay */
    struct address_table shared;     /* whose scopes are regions, and whose entries always hold */
};

/* Where and when a run of addresses was seen. */
struct sighting {
    enum side side;
    uint32_t space; /* or NO_ID */
    uint64_t when;
};

/* Writes a frame for each address. All are return addresses, unless `exact` says that none is. */
MUST_CHECK pconv_error *address_cache_find(struct address_cache *cache,
                                           const struct sighting *sighting, const void *addresses,
                                           size_t count, bool exact, uint32_t *frames);

static inline uint32_t scope_of(const struct sighting *sighting, bool exact)
{
    uint32_t owner = sighting->side == SIDE_FOREIGN ? 1 : sighting->space + 3; /* NO_ID gives 2 */
    return owner << 1 | exact;
}

static inline struct address_table *table_of(struct address_cache *cache,
                                             const struct sighting *sighting)
{
    return sighting->side == SIDE_USER ? &cache->user : &cache->others;
}

static inline size_t first_position(uint64_t address, uint32_t scope)
{
    return (size_t)((address ^ (uint64_t)scope << 40) * UINT64_C(0x9e3779b97f4a7c15) >> 44);
}

/* The address's slot, or the free one where it would go. */
static inline struct resolved *slot_for(const struct address_table *table, uint64_t address,
                                        uint32_t scope)
{
    for (size_t position = first_position(address, scope);; position++) {
        struct resolved *slot = &table->slots[position & (table->capacity - 1)];
        if (LIKELY(slot->address == address && slot->scope == scope) || !slot->scope)
            return slot;
    }
}

PREFETCHER void address_table_prefetch(const struct address_table *table, uint64_t address,
                                       uint32_t scope)
{
    if (table->slots)
        __builtin_prefetch(&table->slots[first_position(address, scope) & (table->capacity - 1)]);
}

/* Starts loading the slot of an address that will soon be looked up. */
PREFETCHER void address_cache_prefetch(struct address_cache *cache, const struct sighting *sighting,
                                       uint64_t address, bool exact)
{
    address_table_prefetch(table_of(cache, sighting), address, scope_of(sighting, exact));
}

/* As address_cache_find, for one address. It is inline, so a hit costs no call. */
MUST_CHECK static inline pconv_error *address_cache_find_one(struct address_cache *cache,
                                                             const struct sighting *sighting,
                                                             uint64_t address, bool exact,
                                                             uint32_t *frame)
{
    const struct address_table *table = table_of(cache, sighting);
    const struct resolved *slot =
        table->slots ? slot_for(table, address, scope_of(sighting, exact)) : NULL;
    if (UNLIKELY(!slot || !slot->scope || !holds_at(slot->validity, sighting->when)))
        return address_cache_find(cache, sighting, &address, 1, exact, frame);
    *frame = slot->frame;
    return NULL;
}

/* What lies at the address, without remembering it. Narrows the validity. */
static inline struct raw_frame sighting_place(const struct address_cache *cache,
                                              const struct sighting *sighting, uint64_t address,
                                              bool exact, struct validity *validity)
{
    struct raw_frame raw = {address, .side = sighting->side, .is_return = !exact && address};
    return capture_place(cache->builder->capture, sighting->space, sighting->when, raw, validity);
}

void address_cache_deinit(struct address_cache *cache);
