/* The range structures, against plain scans of what was put in. */
#include "base/range_history.h"
#include "base/range_map.h"
#include "base/sort.h"
#include "tests/support/unit.h"

#define ADDRESSES 300
#define TIMES 40

static uint32_t scan_history(const struct range_history *history, uint64_t address, uint64_t time)
{
    uint32_t found = NO_ID;
    VEC_EACH (range, &history->ranges)
        if (range->start <= address && address < range->end && range->since <= time)
            found = range->value;
    return found;
}

static void check_history(const struct range_history *history)
{
    for (uint64_t address = 0; address < ADDRESSES; address++)
        for (uint64_t time = 0; time < TIMES; time++) {
            struct validity validity = ALWAYS;
            const struct timed_range *range = range_history_find(history, address, time, &validity);
            uint32_t value = range ? range->value : NO_ID;
            assert_int_equal(value, scan_history(history, address, time));
            assert_true(validity.first <= time && time <= validity.last);
            assert_int_equal(value, scan_history(history, address, validity.first));
            assert_int_equal(value, scan_history(history, address, validity.last));
        }
}

static void history_answers_as_a_scan_would(void **unused)
{
    (void)unused;
    uint64_t state = 1;
    for (uint32_t count = 0; count < 300; count = 2 * count + 1) {
        struct range_history history = {0};
        for (uint32_t i = 0; i < count; i++) {
            uint64_t start = random_below(&state, ADDRESSES);
            uint64_t size = random_below(&state, i % 9 ? 12 : ADDRESSES);
            struct timed_range range = {start, start + size, (uint64_t)i * TIMES / count, i};
            assert_succeeds(range_history_add(&history, range));
        }
        assert_succeeds(range_history_seal(&history));
        check_history(&history);
        range_history_deinit(&history);
    }
}

static bool overlap(const struct timed_range *a, const struct timed_range *b)
{
    return a->start < b->end && b->start < a->end;
}

static size_t scan_later(const struct range_history *history, size_t number,
                         const struct timed_range *part)
{
    for (size_t later = number + 1; later < history->ranges.count; later++)
        if (overlap(part, &history->ranges.items[later]))
            return later;
    return SIZE_MAX;
}

static void check_earlier(const struct range_history *history, uint64_t address)
{
    size_t last = SIZE_MAX;
    for (size_t count = 0; count < history->ranges.count; count++) {
        assert_int_equal(range_history_find_before(history, address, count), last);
        if (overlap(&history->ranges.items[count], &(struct timed_range){address, address + 1}))
            last = count;
    }
    assert_int_equal(range_history_find_before(history, address, history->ranges.count), last);
    assert_int_equal(range_history_find_before(history, address, SIZE_MAX), last);
}

static void check_later(const struct range_history *history, size_t number)
{
    const uint64_t never_much_divided = 32;
    const struct timed_range *range = &history->ranges.items[number];
    for (uint64_t address = range->start; address < range->end; address++) {
        struct timed_range byte = {address, address + 1};
        assert_int_equal(range_history_overwritten_by(history, number, &byte),
                         scan_later(history, number, &byte));
    }
    size_t found = range_history_overwritten_by(history, number, range);
    if (range->end - range->start <= never_much_divided)
        assert_int_equal(found, scan_later(history, number, range));
    else
        assert_true(found == SIZE_MAX ||
                    (found > number && overlap(range, &history->ranges.items[found])));
}

/* The one history grows and is sealed again, through the size at which it gets a tree. */
static void history_knows_what_came_before_and_after(void **unused)
{
    (void)unused;
    uint64_t state = 4;
    struct range_history history = {0};
    for (uint32_t count = 0; count < 150; count++) {
        assert_succeeds(range_history_seal(&history));
        for (uint64_t address = 0; address <= UINT64_C(2) * ADDRESSES; address++)
            check_earlier(&history, address);
        for (size_t number = 0; number < history.ranges.count; number++)
            check_later(&history, number);
        uint64_t start = 1 + random_below(&state, ADDRESSES);
        uint64_t size = random_below(&state, count % 9 ? 33 : ADDRESSES);
        assert_succeeds(range_history_add(&history, (struct timed_range){start, start + size}));
    }
    range_history_deinit(&history);
}

/* Whether a range overlaps any of a row of others: 100 to 110, 110 to 120, 130 to 140, and on. */
static bool overlaps_a_row(uint64_t count, uint64_t start, uint64_t end)
{
    struct range_history history = {0};
    for (uint64_t i = 0; i < count; i++) {
        uint64_t at = 100 + 10 * (i + i / 2);
        assert_succeeds(range_history_add(&history, (struct timed_range){at, at + 10}));
    }
    assert_succeeds(range_history_add(&history, (struct timed_range){start, end}));
    assert_succeeds(range_history_seal(&history));
    bool has_overlaps = history.has_overlaps;
    range_history_deinit(&history);
    return has_overlaps;
}

static void ranges_that_only_touch_do_not_overlap(void **unused)
{
    (void)unused;
    for (uint64_t count = 3; count < 70; count++) {
        assert_false(overlaps_a_row(count, 120, 130));
        assert_false(overlaps_a_row(count, 0, 100));
        assert_false(overlaps_a_row(count, 105, 105));
        assert_false(overlaps_a_row(count, UINT64_MAX - 1, UINT64_MAX));
        assert_true(overlaps_a_row(count, 110, 120));
        assert_true(overlaps_a_row(count, 112, 113));
        assert_true(overlaps_a_row(count, 120, 131));
        assert_true(overlaps_a_row(count, 0, UINT64_MAX));
    }
}

static void inner_ranges_win_and_outer_ones_resume(void **unused)
{
    (void)unused;
    struct range_map map = {0};
    assert_succeeds(range_map_add(&map, 20, 30, 2));
    assert_succeeds(range_map_add(&map, 10, 50, 1));
    assert_succeeds(range_map_add(&map, 45, 60, 3));
    assert_succeeds(range_map_add(&map, 70, 70, 4));
    assert_succeeds(range_map_seal(&map));
    static const uint32_t expected[][2] = {{9, NO_ID}, {10, 1}, {19, 1}, {20, 2},     {29, 2},
                                           {30, 1},    {45, 3}, {59, 3}, {60, NO_ID}, {70, NO_ID}};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_int_equal(range_map_find(&map, expected[i][0]), expected[i][1]);
    range_map_deinit(&map);
}

static void sorting_is_stable(void **unused)
{
    (void)unused;
    uint64_t state = 2;
    for (size_t count = 0; count < 100000; count = 3 * count + 1) {
        AUTO_FREE VEC(struct range) items = {0};
        for (uint32_t i = 0; i < count; i++) {
            uint64_t key = random_below(&state, 50) << random_below(&state, 59);
            assert_succeeds(vec_push(&items, (struct range){key, key, i}));
        }
        assert_succeeds(vec_sort_by_key(&items));
        for (size_t i = 1; i < count; i++) {
            const struct range *a = &items.items[i - 1], *b = a + 1;
            assert_true(a->start < b->start || (a->start == b->start && a->value < b->value));
            assert_int_equal(b->start, b->end);
        }
    }
}

static void both_sorts_are_stable(void **state)
{
    (void)state;
    uint64_t seed = 3;
    for (size_t count = 0; count < 700; count++) {
        uint64_t by_runs[700][2], by_radix[700][2];
        for (size_t i = 0; i < count; i++) {
            by_runs[i][0] = by_radix[i][0] =
                i % 3 * (count % 2) * 40 + random_below(&seed, 1 + count % 50);
            by_runs[i][1] = by_radix[i][1] = i;
        }
        assert_succeeds(sort_runs_by_key(by_runs, count, sizeof *by_runs));
        assert_succeeds(sort_by_key(by_radix, count, sizeof *by_radix));
        assert_memory_equal(by_runs, by_radix, count * sizeof *by_runs);
        for (size_t i = 1; i < count; i++)
            assert_true(by_runs[i - 1][0] < by_runs[i][0] ||
                        (by_runs[i - 1][0] == by_runs[i][0] && by_runs[i - 1][1] < by_runs[i][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_sorts_are_stable),
        cmocka_unit_test(history_answers_as_a_scan_would),
        cmocka_unit_test(history_knows_what_came_before_and_after),
        cmocka_unit_test(ranges_that_only_touch_do_not_overlap),
        cmocka_unit_test(inner_ranges_win_and_outer_ones_resume),
        cmocka_unit_test(sorting_is_stable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
