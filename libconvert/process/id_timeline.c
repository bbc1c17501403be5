#include "process/id_timeline.h"

#include "base/sort.h"

pconv_error *id_timeline_set(struct id_timeline *timeline, int32_t id, uint64_t since,
                             uint32_t value)
{
    uint32_t owner;
    struct timeline_id entry = {.id = id};
    TRY(table_intern(&timeline->ids, &entry, &owner));
    timeline->ids.items[owner].latest = value;
    timeline->ids.items[owner].changes++;
    return vec_push(&timeline->changes, (struct timeline_change){since, owner, value});
}

uint32_t id_timeline_latest(const struct id_timeline *timeline, int32_t id)
{
    uint32_t owner = table_find(&timeline->ids, &id);
    return owner == NO_ID ? NO_ID : timeline->ids.items[owner].latest;
}

pconv_error *id_timeline_seal(struct id_timeline *timeline)
{
    struct timeline_change *grouped = calloc(timeline->changes.count + 1, sizeof *grouped);
    TRY_ALLOC(grouped);
    uint32_t end = 0;
    VEC_EACH (entry, &timeline->ids)
        entry->first_change = end += entry->changes;
    for (size_t i = timeline->changes.count; i-- > 0;) {
        struct timeline_change change = timeline->changes.items[i];
        grouped[--timeline->ids.items[change.owner].first_change] = change;
    }
    free(timeline->changes.items);
    timeline->changes.items = grouped;
    timeline->changes.capacity = timeline->changes.count;
    return NULL;
}

uint32_t id_timeline_find(const struct id_timeline *timeline, int32_t id, uint64_t time,
                          struct validity *validity)
{
    uint32_t owner = table_find(&timeline->ids, &id);
    if (owner == NO_ID)
        return NO_ID;
    const struct timeline_id *entry = &timeline->ids.items[owner];
    const struct timeline_change *changes = &timeline->changes.items[entry->first_change];
    size_t made = count_up_to(changes, entry->changes, sizeof *changes, time);
    if (made < entry->changes)
        validity_narrow(validity, time, changes[made].since);
    if (!made)
        return NO_ID;
    validity_narrow(validity, time, changes[made - 1].since);
    return changes[made - 1].value;
}

uint32_t id_timeline_earliest(const struct id_timeline *timeline, int32_t id)
{
    uint32_t owner = table_find(&timeline->ids, &id);
    return owner == NO_ID ? NO_ID
                          : timeline->changes.items[timeline->ids.items[owner].first_change].value;
}

void id_timeline_deinit(struct id_timeline *timeline)
{
    table_deinit(&timeline->ids);
    free(timeline->changes.items);
}
