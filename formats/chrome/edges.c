/*
 * Pairs B and E events. A file need not have them in the order of time, and a writer that sorts
 * them may put the events of one time in any order. So an E goes by its name, if it has one.
 */
#include "base/sort.h"
#include "formats/chrome/slices.h"

struct name_state {
    uint32_t name;
    uint32_t innermost; /* of the begun slices with this name, or NO_ID */
    uint32_t upcoming;  /* B events at this time that have not been taken yet */
    uint32_t cancelled; /* those of them whose E has come already */
    bool has_ends;
};

struct begun {
    uint32_t slice, name;
    uint32_t namesake; /* the next one further out, or NO_ID */
};

/* An edge's name is an index into `names` here, and index 0 stands for any name. */
struct pairing {
    struct track *track;
    TABLE(struct name_state, name) names;
    VEC(struct begun) begun; /* the last is open; others may have ended out of turn */
};

static void pairing_deinit(struct pairing *pairing)
{
    table_deinit(&pairing->names);
    free(pairing->begun.items);
}

static pconv_error *begin_slice(struct pairing *pairing, const struct edge *edge)
{
    struct name_state *own = &pairing->names.items[edge->name], *any = pairing->names.items;
    struct name_state *ended = own->cancelled ? own : any;
    own->upcoming--;
    any->upcoming -= own != any;
    if (ended->cancelled) {
        ended->cancelled--;
        pairing->track->slices.items[edge->slice].end = edge->time;
        return NULL;
    }
    TRY(vec_push(&pairing->begun, (struct begun){edge->slice, edge->name, own->innermost}));
    own->innermost = (uint32_t)pairing->begun.count - 1;
    return NULL;
}

static void end_slice(struct pairing *pairing, const struct begun *begun, uint64_t time)
{
    struct slice *slices = pairing->track->slices.items;
    slices[begun->slice].end = time;
    pairing->names.items[begun->name].innermost = begun->namesake;
    while (pairing->begun.count && slices[vec_last(&pairing->begun)->slice].end != UNENDED)
        pairing->begun.count--;
}

/* False if it ends nothing. */
static bool take_end(struct pairing *pairing, const struct edge *edge)
{
    struct name_state *own = &pairing->names.items[edge->name];
    const struct begun *last = pairing->begun.count ? vec_last(&pairing->begun) : NULL;
    bool fits_last = last && (!edge->name || edge->name == last->name);
    if (!fits_last && own->upcoming > own->cancelled) {
        own->cancelled++;
        return true;
    }
    if (!last)
        return false;
    /* Some writers give an E a name of its own. The innermost slice then has no E by its name. */
    if (!fits_last && own->innermost == NO_ID && pairing->names.items[last->name].has_ends)
        return false;
    end_slice(pairing,
              fits_last || own->innermost == NO_ID ? last : &pairing->begun.items[own->innermost],
              edge->time);
    return true;
}

static pconv_error *index_names(struct pairing *pairing)
{
    struct name_state fresh = {0, NO_ID};
    uint32_t any;
    TRY(table_intern(&pairing->names, &fresh, &any));
    VEC_EACH (edge, &pairing->track->edges) {
        fresh.name = edge->name;
        TRY(table_intern(&pairing->names, &fresh, &edge->name));
        pairing->names.items[edge->name].has_ends |= edge->slice == NO_ID;
    }
    return NULL;
}

pconv_error *track_pair_edges(struct track *track, struct slice_faults *faults)
{
    if (!track->edges.count)
        return NULL;
    SCOPED(pairing_deinit) struct pairing pairing = {track};
    TRY(vec_sort_by_key(&track->edges));
    TRY(index_names(&pairing));
    const struct edge *ahead = track->edges.items, *end = ahead + track->edges.count;
    VEC_EACH (edge, &track->edges) {
        if (edge == ahead) {
            faults->stray_ends += pairing.names.items->cancelled;
            pairing.names.items->cancelled = 0;
        }
        for (; ahead < end && ahead->time == edge->time; ahead++) {
            pairing.names.items[ahead->name].upcoming += ahead->slice != NO_ID;
            pairing.names.items->upcoming += ahead->slice != NO_ID && ahead->name;
        }
        if (edge->slice != NO_ID)
            TRY(begin_slice(&pairing, edge));
        else
            faults->stray_ends += !take_end(&pairing, edge);
    }
    faults->stray_ends += pairing.names.items->cancelled;
    return NULL;
}
