#include "formats/perf/backward.h"

#include "base/sort.h"

pconv_error *backward_add(backward_readings *readings, uint64_t time,
                          const struct counter_reading *reading)
{
    struct backward_reading added = {time, reading->id, reading->tid, reading->value};
    uint32_t at;
    return table_intern(readings, &added, &at);
}

typedef TABLE(struct counter_reading, tid) latest_readings;

static void latest_deinit(latest_readings *latest)
{
    table_deinit(latest);
}

pconv_error *backward_link(backward_readings *readings)
{
    SCOPED(latest_deinit) latest_readings latest = {0};
    TRY(vec_sort_by_key(readings));
    index_clear(&readings->index);
    VEC_EACH (reading, readings) {
        struct counter_reading counter = {reading->id, reading->tid, 0};
        size_t known = latest.count;
        uint32_t at;
        TRY(table_intern(&latest, &counter, &at));
        reading->is_first = at == known;
        reading->previous = latest.items[at].value;
        latest.items[at].value = reading->value;
        TRY(index_add(&readings->index, table_hash(readings, reading),
                      (size_t)(reading - readings->items)));
    }
    return NULL;
}

bool backward_previous(const backward_readings *readings, uint64_t time,
                       const struct counter_reading *reading, uint64_t *previous)
{
    struct backward_reading key = {time, reading->id, reading->tid};
    uint32_t at = table_find(readings, &key);
    if (at == NO_ID || readings->items[at].is_first)
        return false;
    *previous = readings->items[at].previous;
    return true;
}
