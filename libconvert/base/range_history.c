#include "base/range_history.h"

#include "base/sort.h"

#define FEW_RANGES 24

/*
 * A segment tree. Its leaves are the gaps between neighbouring bounds, and node n has the children
 * 2n and 2n + 1. A range is listed at the few nodes that tile it, so the ranges that cover an
 * address are those listed on the way from its leaf to the root.
 */
struct range_tree {
    uint64_t *bounds;
    size_t leaves;
    size_t *list_starts; /* node n lists listed[list_starts[n]] to listed[list_starts[n + 1]] */
    uint32_t *listed;    /* range numbers, ascending within a node */
};

static void tree_destroy(struct range_tree *tree)
{
    if (!tree)
        return;
    free(tree->bounds);
    free(tree->list_starts);
    free(tree->listed);
    free(tree);
}

pconv_error *range_history_add(struct range_history *history, struct timed_range range)
{
    return range.start < range.end ? vec_push(&history->ranges, range) : NULL;
}

struct endpoint {
    uint64_t address;
    size_t slot; /* twice the range's number, plus one for its end */
};

/* Collects the distinct bounds, and gives each endpoint the number of its bound. */
static pconv_error *number_bounds(const struct range_history *history, size_t *bound_of)
{
    struct range_tree *tree = history->tree;
    size_t count = 2 * history->ranges.count, distinct = 0;
    AUTO_FREE struct endpoint *endpoints = calloc(count, sizeof *endpoints);
    TRY_ALLOC(endpoints && (tree->bounds = calloc(count, sizeof *tree->bounds)));
    for (size_t slot = 0; slot < count; slot++) {
        const struct timed_range *range = &history->ranges.items[slot / 2];
        endpoints[slot] = (struct endpoint){slot % 2 ? range->end : range->start, slot};
    }
    TRY(sort_by_key(endpoints, count, sizeof *endpoints));
    for (size_t i = 0; i < count; i++) {
        if (!distinct || tree->bounds[distinct - 1] != endpoints[i].address)
            tree->bounds[distinct++] = endpoints[i].address;
        bound_of[endpoints[i].slot] = distinct - 1;
    }
    tree->leaves = distinct - 1;
    return NULL;
}

/* The first pass counts the length of each node's list. The second fills the lists backwards. */
static void list_at(struct range_tree *tree, size_t node, size_t range)
{
    if (tree->listed)
        tree->listed[--tree->list_starts[node]] = (uint32_t)range;
    else
        tree->list_starts[node]++;
}

static void list_ranges(struct range_tree *tree, const size_t *bound_of, size_t count)
{
    for (size_t range = count; range-- > 0;) {
        size_t low = tree->leaves + bound_of[2 * range];
        size_t high = tree->leaves + bound_of[2 * range + 1];
        for (; low < high; low /= 2, high /= 2) {
            if (low % 2)
                list_at(tree, low++, range);
            if (high % 2)
                list_at(tree, --high, range);
        }
    }
}

static bool overlap(const struct timed_range *a, const struct timed_range *b)
{
    return a->start < b->end && b->start < a->end;
}

/* If no ranges overlap, each covers exactly one leaf, and no leaf lists two of them. */
static bool tree_has_overlaps(const struct range_tree *tree, const size_t *bound_of, size_t count)
{
    for (size_t range = 0; range < count; range++) {
        size_t node = tree->leaves + bound_of[2 * range];
        if (bound_of[2 * range + 1] - bound_of[2 * range] > 1 ||
            tree->list_starts[node + 1] - tree->list_starts[node] > 1)
            return true;
    }
    return false;
}

pconv_error *range_history_seal(struct range_history *history)
{
    size_t count = history->ranges.count;
    tree_destroy(history->tree);
    history->tree = NULL;
    history->has_overlaps = false;
    if (count <= FEW_RANGES) {
        for (size_t number = 0; number < count; number++)
            history->has_overlaps |=
                range_history_overwritten_by(history, number, &history->ranges.items[number]) !=
                SIZE_MAX;
        return NULL;
    }
    struct range_tree *tree = history->tree = calloc(1, sizeof *tree);
    AUTO_FREE size_t *bound_of = calloc(count, 2 * sizeof *bound_of);
    TRY_ALLOC(tree && bound_of);
    TRY(number_bounds(history, bound_of));
    size_t nodes = 2 * tree->leaves;
    TRY_ALLOC(tree->list_starts = calloc(tree->leaves + 1, 2 * sizeof *tree->list_starts));
    list_ranges(tree, bound_of, count);
    for (size_t node = 1; node <= nodes; node++)
        tree->list_starts[node] += tree->list_starts[node - 1];
    TRY_ALLOC(tree->listed = calloc(tree->list_starts[nodes] + 1, sizeof *tree->listed));
    list_ranges(tree, bound_of, count);
    history->has_overlaps = tree_has_overlaps(tree, bound_of, count);
    return NULL;
}

static const struct timed_range *scan(const struct range_history *history, uint64_t address,
                                      uint64_t time, struct validity *validity)
{
    for (size_t i = history->ranges.count; i-- > 0;) {
        const struct timed_range *range = &history->ranges.items[i];
        if (address < range->start || address >= range->end)
            continue;
        validity_narrow(validity, time, range->since);
        if (range->since <= time)
            return range;
    }
    return NULL;
}

const struct timed_range *range_history_find(const struct range_history *history, uint64_t address,
                                             uint64_t time, struct validity *validity)
{
    const struct range_tree *tree = history->tree;
    if (!tree)
        return scan(history, address, time, validity);
    size_t bounds = count_up_to(tree->bounds, tree->leaves + 1, sizeof *tree->bounds, address);
    if (bounds == 0 || bounds > tree->leaves)
        return NULL;

    const struct timed_range *ranges = history->ranges.items, *latest = NULL;
    for (size_t node = tree->leaves + bounds - 1; node; node /= 2) {
        size_t first = tree->list_starts[node], end = tree->list_starts[node + 1];
        size_t begun = first;
        for (size_t high = end; begun < high;) {
            size_t middle = begun + (high - begun) / 2;
            if (ranges[tree->listed[middle]].since <= time)
                begun = middle + 1;
            else
                high = middle;
        }
        if (begun < end)
            validity_narrow(validity, time, ranges[tree->listed[begun]].since);
        if (begun > first && (!latest || latest < &ranges[tree->listed[begun - 1]]))
            latest = &ranges[tree->listed[begun - 1]];
        if (latest && !history->has_overlaps)
            break;
    }
    if (latest)
        validity_narrow(validity, time, latest->since);
    return latest;
}

/* The position in the node's list of the first range whose number is at least this. */
static size_t position_in_node(const struct range_tree *tree, size_t node, size_t number)
{
    size_t low = tree->list_starts[node];
    for (size_t high = tree->list_starts[node + 1]; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (tree->listed[middle] < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t range_history_find_before(const struct range_history *history, uint64_t address,
                                 size_t count)
{
    const struct range_tree *tree = history->tree;
    if (!tree) {
        for (size_t i = MIN(count, history->ranges.count); i-- > 0;)
            if (address >= history->ranges.items[i].start && address < history->ranges.items[i].end)
                return i;
        return SIZE_MAX;
    }
    size_t bounds = count_up_to(tree->bounds, tree->leaves + 1, sizeof *tree->bounds, address);
    if (bounds == 0 || bounds > tree->leaves)
        return SIZE_MAX;
    size_t found_plus_one = 0;
    for (size_t node = tree->leaves + bounds - 1; node; node /= 2) {
        size_t position = position_in_node(tree, node, count);
        if (position > tree->list_starts[node])
            found_plus_one = MAX(found_plus_one, (size_t)tree->listed[position - 1] + 1);
    }
    return found_plus_one - 1;
}

size_t range_history_overwritten_by(const struct range_history *history, size_t number,
                                    const struct timed_range *part)
{
    const size_t most_leaves = 32;
    const struct range_tree *tree = history->tree;
    if (!tree) {
        for (size_t later = number + 1; later < history->ranges.count; later++)
            if (overlap(part, &history->ranges.items[later]))
                return later;
        return SIZE_MAX;
    }
    size_t found = SIZE_MAX;
    size_t first =
        count_up_to(tree->bounds, tree->leaves + 1, sizeof *tree->bounds, part->start) - 1;
    for (size_t leaf = first; leaf < first + most_leaves && tree->bounds[leaf] < part->end; leaf++)
        for (size_t node = tree->leaves + leaf; node; node /= 2) {
            size_t position = position_in_node(tree, node, number + 1);
            if (position < tree->list_starts[node + 1])
                found = MIN(found, tree->listed[position]);
        }
    return found;
}

size_t range_history_bytes(const struct range_history *history)
{
    const struct range_tree *tree = history->tree;
    size_t bytes = vec_bytes(&history->ranges);
    if (tree)
        bytes += tree->leaves * (sizeof *tree->bounds + 2 * sizeof *tree->list_starts) +
                 tree->list_starts[2 * tree->leaves] * sizeof *tree->listed;
    return bytes;
}

void range_history_deinit(struct range_history *history)
{
    free(history->ranges.items);
    tree_destroy(history->tree);
}
