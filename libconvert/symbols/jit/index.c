/* Asking an index. discover.c fills it. */
#include "symbols/jit/discover.h"

void jit_index_deinit(struct jit_index *index)
{
    VEC_EACH (source, &index->sources)
        jit_source_drop(source);
    free(index->sources.items);
    free(index->traits);
    free(index->processes);
}

static struct jit_hit find_in(const struct jit_index *index, uint32_t id, uint64_t address,
                              uint64_t time, struct validity *validity)
{
    const struct jit_source *source = id == NO_ID ? NULL : &index->sources.items[id];
    if (!source || address < source->table->lowest || address >= source->table->highest)
        return (struct jit_hit){NO_ID, NO_ID};
    struct validity ignored = ALWAYS;
    const struct range_history *ranges =
        source->retimed.ranges.count ? &source->retimed : &source->table->ranges;
    uint32_t code = source->is_timed ? jit_ranges_find(ranges, address, time, validity)
                                     : jit_ranges_find(ranges, address, JIT_LATEST, &ignored);
    return (struct jit_hit){code == NO_ID ? NO_ID : id, code};
}

static struct jit_hit find_in_process(const struct jit_index *index, struct jit_process process,
                                      uint64_t address, uint64_t time, struct validity *validity)
{
    struct validity ignored = ALWAYS;
    struct jit_hit dumped = find_in(index, process.dump, address, time, validity);
    struct jit_hit mapped = find_in(index, process.map, address, time, validity);
    if (process.dump == NO_ID || mapped.source == NO_ID)
        return mapped.source == NO_ID ? dumped : mapped;

    /* Past the end of a dump that is cut short, the map knows of code that the dump does not. */
    const struct jit_source *dump = &index->sources.items[process.dump];
    if (dump->table->is_cut && dump->is_timed && dumped.source != NO_ID) {
        validity_narrow(validity, time, saturating_add(dump->last_time, 1));
        if (time > dump->last_time &&
            jit_index_code(index, dumped)->start != jit_index_code(index, mapped)->start)
            return mapped;
    }
    /* Where the dump has code at another time, that is what the map lists, and not what ran. */
    bool is_gap = find_in(index, process.dump, address, JIT_LATEST, &ignored).source == NO_ID;
    return is_gap ? mapped : dumped;
}

struct jit_hit jit_index_find(const struct jit_index *index, uint32_t space, uint64_t address,
                              uint64_t time, struct validity *validity)
{
    struct validity inherited = ALWAYS; /* what a fork copied never changes */
    while (space != NO_ID && index->sources.count) {
        struct jit_hit hit =
            find_in_process(index, index->processes[space], address, time, validity);
        hit.is_inherited = validity == &inherited;
        const struct space *searched = &index->history->spaces.items[space];
        /* Memory that a child mapped itself does not hold its parent's code. */
        if (hit.source != NO_ID || searched->parent == NO_ID ||
            range_history_find(&searched->regions, address, time, validity))
            return hit;
        space = searched->parent;
        time = searched->inherited_at;
        validity = &inherited;
    }
    return (struct jit_hit){NO_ID, NO_ID};
}

uint32_t jit_index_owner(const struct jit_index *index, uint32_t space)
{
    while (space != NO_ID && index->processes[space].dump == NO_ID &&
           index->processes[space].map == NO_ID)
        space = index->history->spaces.items[space].parent;
    return space;
}
