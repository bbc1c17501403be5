#include "base/hash_index.h"

#include "base/pages.h"

#define FEWEST_SLOTS 32

static void place(struct index *index, struct index_slot slot)
{
    size_t position = slot.hash;
    while (index->slots[position & (index->capacity - 1)].id_plus_one)
        position++;
    index->slots[position & (index->capacity - 1)] = slot;
}

static pconv_error *grow(struct index *index, size_t capacity)
{
    struct index larger = {.capacity = capacity, .count = index->count};
    TRY_ALLOC(larger.slots = pages_allocate(larger.capacity * sizeof *larger.slots));
    for (size_t i = 0; i < index->capacity; i++)
        if (index->slots[i].id_plus_one)
            place(&larger, index->slots[i]);
    index_deinit(index);
    *index = larger;
    return NULL;
}

pconv_error *index_add(struct index *index, uint32_t hash, size_t id)
{
    if (UNLIKELY(id >= INT32_MAX))
        return error_new(PCONV_ERROR_INPUT, "more than %d distinct items of one kind", INT32_MAX);
    if (index->count * 2 >= index->capacity)
        TRY(grow(index, MAX(index->capacity * 2, FEWEST_SLOTS)));
    place(index, (struct index_slot){hash, (uint32_t)id + 1});
    index->count++;
    return NULL;
}

pconv_error *index_reserve(struct index *index, size_t extra)
{
    size_t capacity = MAX(index->capacity, FEWEST_SLOTS);
    while (capacity / 2 < MIN(index->count + extra, INT32_MAX))
        capacity *= 2;
    return capacity > index->capacity ? grow(index, capacity) : NULL;
}

void index_clear(struct index *index)
{
    /* Give up a table that is far too large, or every later clear would have to zero all of it. */
    if (index->count && index->capacity / 1024 > index->count)
        index_deinit(index);
    if (index->count)
        memset(index->slots, 0, index->capacity * sizeof *index->slots);
    index->count = 0;
}

void index_deinit(struct index *index)
{
    pages_free(index->slots, index->capacity * sizeof *index->slots);
    *index = (struct index){0};
}
