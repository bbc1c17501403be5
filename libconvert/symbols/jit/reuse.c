#include "symbols/jit/reuse.h"

#include "base/sort.h"
#include "symbols/jit/spelling.h"

/* Each round draws on what the last one ruled out. Real maps settle in two or three. */
#define MOST_ROUNDS 8

bool jit_address_is_reused(const struct jit_table *table, uint64_t address)
{
    size_t last = range_history_find_before(&table->ranges, address, SIZE_MAX);
    return last != SIZE_MAX && range_history_find_before(&table->ranges, address, last) != SIZE_MAX;
}

/*
 * The range whose writing ends the code at this address. V8 frees its code whole, so that is the
 * first to touch any of it. Other runtimes may list pieces inside a block that lives on.
 */
static size_t find_end(const struct jit_table *table, size_t number, uint64_t address)
{
    const struct timed_range *range = &table->ranges.ranges.items[number];
    bool is_freed_whole = jit_is_v8(&table->codes.items[range->value & ~JIT_VACATED]);
    return range_history_overwritten_by(
        &table->ranges, number,
        is_freed_whole ? range : &(struct timed_range){address, address + 1});
}

/* The ranges that a sighting can be in. They follow each other among those at its address. */
struct possible_ranges {
    size_t numbers[MOST_POSSIBLE_CODES]; /* latest first */
    size_t count;
    bool has_more;
};

static void list_between(const struct jit_table *table, uint64_t address, size_t fewest,
                         size_t most, struct possible_ranges *possible)
{
    const struct range_history *history = &table->ranges;
    possible->count = 0;
    possible->has_more = false;
    for (size_t number = most;
         (number = range_history_find_before(history, address, number)) != SIZE_MAX;) {
        if (fewest && find_end(table, number, address) < fewest)
            return;
        if (history->ranges.items[number].value & JIT_VACATED)
            continue;
        if ((possible->has_more = possible->count == MOST_POSSIBLE_CODES))
            return;
        possible->numbers[possible->count++] = number;
    }
}

/*
 * Code that the file does not list can leave a sighting with no entry at all. The bounds are then
 * dropped, the less certain one first.
 */
static void list_ranges(const struct jit_table *table, const struct code_sighting *sighting,
                        struct possible_ranges *possible)
{
    list_between(table, sighting->address, sighting->fewest, sighting->most, possible);
    if (!possible->count)
        list_between(table, sighting->address, sighting->fewest, SIZE_MAX, possible);
    if (!possible->count)
        list_between(table, sighting->address, 0, SIZE_MAX, possible);
}

void jit_reuse_list(const struct jit_table *table, const struct code_sighting *sighting,
                    struct possible_codes *possible)
{
    struct possible_ranges ranges;
    list_ranges(table, sighting, &ranges);
    *possible = (struct possible_codes){.count = ranges.count, .has_more = ranges.has_more};
    for (size_t i = 0; i < ranges.count; i++)
        possible->codes[i] = table->ranges.ranges.items[ranges.numbers[i]].value;
}

/* What one sighting proves about the number of ranges that had been written at a time. */
struct proof {
    uint64_t time;
    size_t sighting;
    size_t bound;
};

struct narrowing {
    const struct jit_table *table;
    struct code_sighting *sightings;
    VEC(struct proof) at_least, at_most; /* by the sightings' first times, and by their last */
    size_t *lowest, *highest;            /* by sighting: its own two bounds */
};

static void narrowing_deinit(struct narrowing *narrowing)
{
    free(narrowing->at_least.items);
    free(narrowing->at_most.items);
    free(narrowing->lowest);
    free(narrowing->highest);
}

static void find_own_bounds(const struct narrowing *narrowing, size_t id)
{
    struct possible_ranges possible;
    list_ranges(narrowing->table, &narrowing->sightings[id], &possible);
    narrowing->lowest[id] =
        possible.count && !possible.has_more ? possible.numbers[possible.count - 1] + 1 : 0;
    narrowing->highest[id] = possible.count ? find_end(narrowing->table, *possible.numbers,
                                                       narrowing->sightings[id].address)
                                            : SIZE_MAX;
}

static size_t fewest_at(const struct narrowing *narrowing, uint64_t time)
{
    size_t before = vec_count_up_to(&narrowing->at_least, time);
    return before ? narrowing->at_least.items[before - 1].bound : 0;
}

static size_t most_at(const struct narrowing *narrowing, uint64_t time)
{
    size_t before = count_below(narrowing->at_most.items, narrowing->at_most.count,
                                sizeof *narrowing->at_most.items, time);
    return before < narrowing->at_most.count ? narrowing->at_most.items[before].bound : SIZE_MAX;
}

/* A file only grows, so a lower bound holds from then on, and an upper bound until then. */
static void spread_bounds(struct narrowing *narrowing)
{
    size_t bound = 0;
    VEC_EACH (proof, &narrowing->at_least)
        proof->bound = bound = MAX(bound, narrowing->lowest[proof->sighting]);
    bound = SIZE_MAX;
    for (size_t i = narrowing->at_most.count; i-- > 0;) {
        struct proof *proof = &narrowing->at_most.items[i];
        /* Code that runs on after it was overwritten in part is some other, unlisted code. */
        if (narrowing->highest[proof->sighting] >= fewest_at(narrowing, proof->time))
            bound = MIN(bound, narrowing->highest[proof->sighting]);
        proof->bound = bound;
    }
}

pconv_error *jit_reuse_narrow(const struct jit_table *table, struct code_sighting *sightings,
                              size_t count)
{
    SCOPED(narrowing_deinit) struct narrowing narrowing = {table, sightings};
    TRY_ALLOC(narrowing.lowest = calloc(count + 1, sizeof *narrowing.lowest));
    TRY_ALLOC(narrowing.highest = calloc(count + 1, sizeof *narrowing.highest));
    AUTO_FREE VEC(size_t) reused = {0};
    for (size_t id = 0; id < count; id++) {
        struct code_sighting *sighting = &sightings[id];
        sighting->fewest = 0;
        sighting->most = SIZE_MAX;
        if (sighting->times.last == UINT64_MAX)
            continue;
        TRY(vec_push(&narrowing.at_least, (struct proof){sighting->times.first, id}));
        TRY(vec_push(&narrowing.at_most, (struct proof){sighting->times.last, id}));
        find_own_bounds(&narrowing, id);
        if (jit_address_is_reused(table, sighting->address))
            TRY(vec_push(&reused, id));
    }
    TRY(vec_sort_by_key(&narrowing.at_least));
    TRY(vec_sort_by_key(&narrowing.at_most));
    bool has_changed = true;
    for (int round = 0; has_changed && round < MOST_ROUNDS; round++) {
        spread_bounds(&narrowing);
        has_changed = false;
        VEC_EACH (id, &reused) {
            struct code_sighting *sighting = &sightings[*id];
            size_t fewest = fewest_at(&narrowing, sighting->times.first),
                   most = most_at(&narrowing, sighting->times.last);
            if (fewest == sighting->fewest && most == sighting->most)
                continue;
            has_changed = true;
            sighting->fewest = fewest;
            sighting->most = most;
            find_own_bounds(&narrowing, *id);
        }
    }
    return NULL;
}
