#include "base/sort.h"

#include "base/pages.h"
#include "base/text.h"

#define DIGIT_BITS 11
#define DIGITS (1U << DIGIT_BITS)
#define FEW_ITEMS 48

struct keyed {
    uint64_t key;
    size_t position;
};

static void insertion_sort(struct keyed *keys, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct keyed moving = keys[i];
        size_t to = i;
        for (; to && keys[to - 1].key > moving.key; to--)
            keys[to] = keys[to - 1];
        keys[to] = moving;
    }
}

/* Looks only at the bits in which keys differ. Returns whichever array holds the result. */
static struct keyed *radix_sort(struct keyed *keys, struct keyed *spare, size_t count,
                                uint64_t differing)
{
    while (differing) {
        unsigned shift = (unsigned)__builtin_ctzll(differing);
        differing &= ~((uint64_t)(DIGITS - 1) << shift);
        size_t starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(keys[i].key >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            spare[starts[(keys[i].key >> shift) % DIGITS]++] = keys[i];
        struct keyed *sorted = spare;
        spare = keys;
        keys = sorted;
    }
    return keys;
}

pconv_error *sort_by_key(void *items, size_t count, size_t item_size)
{
    uint64_t differing = 0;
    bool in_order = true;
    for (size_t i = 1; i < count; i++) {
        uint64_t previous = key_at(items, i - 1, item_size), key = key_at(items, i, item_size);
        differing |= previous ^ key;
        in_order &= previous <= key;
    }
    if (in_order)
        return NULL;

    size_t scratch_size = count * (2 * sizeof(struct keyed) + item_size);
    struct keyed *scratch = pages_allocate(scratch_size), *keys = scratch;
    TRY_ALLOC(scratch);
    for (size_t i = 0; i < count; i++)
        keys[i] = (struct keyed){key_at(items, i, item_size), i};
    if (count <= FEW_ITEMS)
        insertion_sort(keys, count);
    else
        keys = radix_sort(keys, keys + count, count, differing);
    const char *unsorted = memcpy(scratch + 2 * count, items, count * item_size);
    for (size_t i = 0; i < count; i++)
        memcpy((char *)items + i * item_size, unsorted + keys[i].position * item_size, item_size);
    pages_free(scratch, scratch_size);
    return NULL;
}

/* Merges the first `left` items with the `right` that follow them. */
static pconv_error *merge(char *items, size_t left, size_t right, size_t item_size,
                          struct text *spare)
{
    char *next = items + left * item_size;
    size_t placed = count_up_to(items, left, item_size, key_at(next, 0, item_size));
    const char *end =
        next + count_below(next, right, item_size, key_at(items, left - 1, item_size)) * item_size;
    char *to = items + placed * item_size;
    spare->size = 0;
    text_add_bytes(spare, to, (size_t)(next - to));
    TRY(text_error(spare));
    for (const char *saved = spare->data; to < next; to += item_size) {
        bool takes_right = next < end && key_at(next, 0, item_size) < key_at(saved, 0, item_size);
        memcpy(to, takes_right ? next : saved, item_size);
        next += takes_right ? item_size : 0;
        saved += takes_right ? 0 : item_size;
    }
    return NULL;
}

pconv_error *sort_runs_by_key(void *items, size_t count, size_t item_size)
{
    AUTO_FREE struct text spare = {0};
    for (size_t width = 1; width < count; width *= 2)
        for (size_t middle = width; middle < count; middle += 2 * width)
            if (key_at(items, middle, item_size) < key_at(items, middle - 1, item_size))
                TRY(merge((char *)items + (middle - width) * item_size, width,
                          MIN(width, count - middle), item_size, &spare));
    return NULL;
}
