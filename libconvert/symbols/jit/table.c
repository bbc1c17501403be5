#include "symbols/jit/table.h"

#include "base/hash_index.h"
#include "base/sort.h"
#include "io/file.h"

#include <stdatomic.h>

#define FINGERPRINT_SIZE ((size_t)4096)

/* What one reading of the file allocated. */
struct jit_store {
    atomic_size_t users;
    struct jit_store *earlier;
    struct arena arena;
};

struct arena *jit_table_arena(struct jit_table *table)
{
    return &table->store->arena;
}

pconv_error *jit_table_add(struct jit_table *table, const struct jit_code *code)
{
    if (table->codes.count >= JIT_VACATED - 1)
        return error_new(PCONV_ERROR_INPUT, "more than %u pieces of JIT code", JIT_VACATED - 1);
    struct timed_range range = {code->start, saturating_add(code->start, code->size), code->time,
                                (uint32_t)table->codes.count};
    table->lowest = table->codes.count ? MIN(table->lowest, range.start) : range.start;
    table->highest = MAX(table->highest, range.end);
    TRY(vec_push(&table->codes, *code));
    return range_history_add(&table->ranges, range);
}

uint32_t jit_ranges_find(const struct range_history *ranges, uint64_t address, uint64_t time,
                         struct validity *validity)
{
    const struct timed_range *range = range_history_find(ranges, address, time, validity);
    if (!range || ((range->value & JIT_VACATED) && time != JIT_LATEST))
        return NO_ID;
    return range->value & ~JIT_VACATED;
}

/* Hashes both ends of what was read, to tell a file that grew from one that was rewritten. */
static pconv_error *take_fingerprint(const struct jit_file *file, uint64_t consumed,
                                     uint32_t *fingerprint)
{
    uint8_t ends[2 * FINGERPRINT_SIZE];
    size_t size = (size_t)MIN(consumed, FINGERPRINT_SIZE);
    TRY(file_read_at(file->fd, file->path, 0, ends, size));
    TRY(file_read_at(file->fd, file->path, consumed - size, ends + size, size));
    *fingerprint = hash_bytes(ends, 2 * size);
    return NULL;
}

/* A jitdump's threads may write their records a little out of order. */
static pconv_error *order_by_time(struct range_history *history)
{
    struct timed_range *ranges = history->ranges.items;
    size_t count = history->ranges.count, ordered = 1;
    while (ordered < count && ranges[ordered - 1].since <= ranges[ordered].since)
        ordered++;
    if (ordered >= count)
        return NULL;
    AUTO_FREE struct {
        uint64_t since;
        struct timed_range range;
    } *keyed = calloc(count, sizeof *keyed);
    TRY_ALLOC(keyed);
    for (size_t i = 0; i < count; i++) {
        keyed[i].since = ranges[i].since;
        keyed[i].range = ranges[i];
    }
    TRY(sort_by_key(keyed, count, sizeof *keyed));
    for (size_t i = 0; i < count; i++)
        ranges[i] = keyed[i].range;
    return NULL;
}

static pconv_error *read_on(struct jit_table *table, const struct jit_file *file,
                            struct jit_store *earlier)
{
    TRY_ALLOC(table->store = calloc(1, sizeof *table->store));
    table->store->users = 1;
    if ((table->store->earlier = earlier))
        earlier->users++;
    table->is_dump = file->is_dump;
    table->is_cut = false;
    TRY((file->is_dump ? jitdump_parse : perf_map_parse)(table, file));
    TRY(take_fingerprint(file, table->consumed, &table->fingerprint));
    TRY(order_by_time(&table->ranges));
    return range_history_seal(&table->ranges);
}

static pconv_error *load(const void *file, void **object)
{
    TRY_ALLOC(*object = calloc(1, sizeof(struct jit_table)));
    return read_on(*object, file, NULL);
}

static pconv_error *extend(const void *context, const void *earlier_table, void **object)
{
    const struct jit_file *file = context;
    const struct jit_table *earlier = earlier_table;
    if (!earlier->consumed || earlier->is_dump != file->is_dump)
        return NULL;
    uint32_t fingerprint;
    TRY(take_fingerprint(file, earlier->consumed, &fingerprint));
    if (fingerprint != earlier->fingerprint)
        return NULL;
    struct jit_table *table = *object = malloc(sizeof *table);
    TRY_ALLOC(table);
    *table = *earlier;
    memset(&table->codes, 0, sizeof table->codes);
    table->ranges = (struct range_history){0};
    table->store = NULL;
    TRY(vec_append(&table->codes, earlier->codes.items, earlier->codes.count));
    TRY(vec_append(&table->ranges.ranges, earlier->ranges.ranges.items,
                   earlier->ranges.ranges.count));
    return read_on(table, file, earlier->store);
}

static void destroy(void *object)
{
    struct jit_table *table = object;
    for (struct jit_store *store = table->store, *earlier; store && !--store->users;
         store = earlier) {
        earlier = store->earlier;
        arena_deinit(&store->arena);
        free(store);
    }
    free(table->codes.items);
    range_history_deinit(&table->ranges);
    free(table);
}

static size_t measure(const void *object)
{
    const struct jit_table *table = object;
    size_t bytes = vec_bytes(&table->codes) + range_history_bytes(&table->ranges);
    for (const struct jit_store *store = table->store; store; store = store->earlier)
        bytes += store->arena.size;
    return bytes;
}

const struct cache_kind jit_table_kind = {load, destroy, measure, extend};
