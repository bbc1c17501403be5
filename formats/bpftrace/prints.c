/*
 * A script may print a map many times. If it calls clear() in between, the prints add up. If not,
 * only the last counts. This file decides which. Without clear(), no number falls from one print to
 * the next, so one that falls proves a clear(), and enough that grow speak against it.
 *
 * Two things make the prints hard to tell apart. Nothing need stand between them, so the start of
 * one may show only by a key that comes again. But one print can also repeat a key, because
 * bpftrace does not print the process or the address that tells two keys apart.
 */
#include "formats/bpftrace/prints.h"

#include "base/sort.h"
#include "base/table.h"

/* A cleared map's numbers all grow this many times in a row about once in 256. */
#define ENOUGH_GROWTH 8

typedef VEC(size_t) position_list;

struct key_total {
    uint32_t key;
    bool is_in[2];
    uint64_t progress[2];
};

struct judging {
    const struct bpftrace_dump *dump;
    const struct map *map;
    TABLE(struct key_total, key) totals;
    VEC(uint64_t) ranked[2];
    position_list seen_starts, guessed_starts; /* each ends with the end of the last print */
};

static void judging_deinit(struct judging *judging)
{
    table_deinit(&judging->totals);
    free(judging->ranked[0].items);
    free(judging->ranked[1].items);
    free(judging->seen_starts.items);
    free(judging->guessed_starts.items);
}

/* Clearing a large table for each of many small prints would take quadratic time. */
static void forget_totals(struct judging *judging)
{
    table_deinit(&judging->totals);
    memset(&judging->totals, 0, sizeof judging->totals);
}

struct comparison {
    bool has_fallen, has_vanished, is_related;
    size_t grown, equal;
};

static pconv_error *total_print(struct judging *judging, const size_t *bounds, size_t side)
{
    judging->ranked[side].count = 0;
    for (size_t i = bounds[side]; i < bounds[side + 1]; i++) {
        const struct map_entry *entry = &judging->map->entries.items[i];
        uint64_t progress = (uint64_t)MAX(entry->progress, 0);
        struct key_total fresh = {entry->key};
        uint32_t at;
        TRY(table_intern(&judging->totals, &fresh, &at));
        struct key_total *total = &judging->totals.items[at];
        total->is_in[side] = true;
        total->progress[side] = saturating_add(total->progress[side], progress);
        TRY(vec_push(&judging->ranked[side], progress));
    }
    return vec_sort_by_key(&judging->ranked[side]);
}

/* Whatever the keys are called, the n-th largest number cannot fall either. */
static bool has_rank_fallen(const struct judging *judging)
{
    size_t before = judging->ranked[0].count, after = judging->ranked[1].count;
    for (size_t n = 1; n <= before; n++)
        if (n > after || judging->ranked[1].items[after - n] < judging->ranked[0].items[before - n])
            return true;
    return false;
}

/* Compares the two prints between three bounds. */
static pconv_error *compare(struct judging *judging, const size_t *bounds,
                            struct comparison *result)
{
    forget_totals(judging);
    TRY(total_print(judging, bounds, 0));
    TRY(total_print(judging, bounds, 1));
    *result = (struct comparison){has_rank_fallen(judging)};
    bool has_new_addresses = false, has_large_vanished = false;
    VEC_EACH (total, &judging->totals) {
        if (!total->is_in[0]) {
            has_new_addresses |= strstr(pool_text(&judging->dump->keys, total->key), "0x") != NULL;
        } else if (!total->is_in[1]) {
            result->has_vanished = true;
            has_large_vanished |= total->progress[0] > judging->ranked[1].items[0];
        } else {
            result->is_related = true;
            result->has_fallen |= total->progress[1] < total->progress[0];
            result->grown += total->progress[1] > total->progress[0];
            result->equal += total->progress[1] == total->progress[0];
        }
    }
    /* A small key may leave print(@, 10), and any key loses its names when its process exits. */
    result->has_fallen |= has_large_vanished && !has_new_addresses;
    result->is_related |= result->has_vanished && has_new_addresses;
    return NULL;
}

/* Takes each key that comes again for the start of a print, if that makes prints that only grow. */
static pconv_error *guess_starts(struct judging *judging, size_t start, size_t end)
{
    position_list *starts = &judging->guessed_starts;
    size_t first = starts->count;
    TRY(vec_push(starts, start));
    if (judging->map->entries.items[start].is_in_whole_print)
        return NULL;
    forget_totals(judging);
    for (size_t i = start; i < end; i++) {
        struct key_total total = {judging->map->entries.items[i].key};
        uint32_t at;
        if (table_find(&judging->totals, &total) != NO_ID) {
            TRY(vec_push(starts, i));
            forget_totals(judging);
        }
        TRY(table_intern(&judging->totals, &total, &at));
    }
    TRY(vec_push(starts, end));
    bool only_grow = true;
    for (size_t i = first; only_grow && i + 2 < starts->count; i++) {
        struct comparison pair;
        TRY(compare(judging, &starts->items[i], &pair));
        only_grow = !pair.has_fallen && !pair.has_vanished;
    }
    starts->count = only_grow ? starts->count - 1 : first + 1;
    return NULL;
}

static pconv_error *judge(struct judging *judging, const position_list *starts,
                          struct prints *prints)
{
    size_t count = starts->count - 1, falls = 0, rises = 0, growth = 0, last = count - 1;
    bool are_related = false;
    for (size_t i = 0; i + 1 < count; i++) {
        struct comparison pair;
        TRY(compare(judging, &starts->items[i], &pair));
        are_related |= pair.is_related;
        bool is_last = i + 2 == count;
        if (is_last && judging->map->is_cut && pair.has_fallen) {
            last--;
        } else if (pair.has_fallen) {
            falls++;
        } else {
            rises++;
            /* A script's own print at its end is followed by the same again from bpftrace. */
            growth += judging->map->entries.items[starts->items[i + 1]].starts_print
                          ? pair.grown + (is_last ? pair.equal : 0)
                          : 0;
        }
    }
    *prints = (struct prints){PRINTS_UNCLEAR, count, starts->items[last], starts->items[last + 1]};
    bool is_lone_fall = falls == 1 && rises >= 2 && growth >= ENOUGH_GROWTH;
    if (!are_related || (falls && !is_lone_fall))
        prints->kind = PRINTS_ADD_UP;
    else if (!falls && growth >= ENOUGH_GROWTH)
        prints->kind = PRINTS_REPEAT;
    return NULL;
}

pconv_error *prints_judge(const struct bpftrace_dump *dump, const struct map *map,
                          struct prints *prints)
{
    SCOPED(judging_deinit) struct judging judging = {dump, map};
    position_list *seen = &judging.seen_starts;
    for (size_t i = 0; i <= map->entries.count; i++)
        if (!i || i == map->entries.count || map->entries.items[i].starts_print)
            TRY(vec_push(seen, i));
    TRY(judge(&judging, seen, prints));
    if (prints->kind != PRINTS_ADD_UP)
        return NULL;

    for (size_t i = 0; i + 1 < seen->count; i++)
        TRY(guess_starts(&judging, seen->items[i], seen->items[i + 1]));
    TRY(vec_push(&judging.guessed_starts, map->entries.count));
    struct prints guessed;
    TRY(judge(&judging, &judging.guessed_starts, &guessed));
    if (guessed.kind != PRINTS_ADD_UP) {
        guessed.are_guessed = prints->count == 1;
        *prints = guessed;
    }
    return NULL;
}
