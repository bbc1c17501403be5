#include "views/timeline.h"

static int compare_lanes(const void *a, const void *b)
{
    const struct lane *left = a, *right = b;
    return left->value != right->value ? COMPARE(right->value, left->value)
                                       : COMPARE(left->first, right->first);
}

pconv_error *lanes_init(struct lanes *lanes, const pconv_profile *view)
{
    const struct profile *profile = lanes->profile = view->profile;
    AUTO_FREE uint32_t *lane_of = calloc(profile->threads.count + 1, sizeof *lane_of);
    TRY_ALLOC(lane_of);
    for (size_t id = 0; id < profile->threads.count; id++) {
        const struct thread *thread = &profile->threads.items[id];
        struct lane lane = {thread->pid, thread->tid, thread->tid == UNKNOWN ? thread->comm : 0};
        TRY(table_intern(&lanes->list, &lane, &lane_of[id]));
    }
    VEC_EACH (moment, &profile->timeline) {
        const struct sample *sample = &profile->samples.items[moment->sample];
        struct lane *lane = &lanes->list.items[lane_of[sample->thread]];
        if (sample->event != view->main_event)
            continue;
        lane->count++;
        lane->value += view_counts_samples(view) ? moment->count : moment->weight;
        lane->comm = profile->threads.items[sample->thread].comm;
    }
    size_t total = 0, used = 0;
    VEC_EACH (lane, &lanes->list)
        lane->first = total += lane->count;
    TRY(vec_reserve(&lanes->moments, total));
    lanes->moments.count = total;
    for (size_t i = profile->timeline.count; i-- > 0;) {
        const struct sample *sample = &profile->samples.items[profile->timeline.items[i].sample];
        if (sample->event == view->main_event)
            lanes->moments.items[--lanes->list.items[lane_of[sample->thread]].first] = (uint32_t)i;
    }
    VEC_EACH (lane, &lanes->list)
        if (lane->count)
            lanes->list.items[used++] = *lane;
    lanes->list.count = used;
    if (used)
        qsort(lanes->list.items, used, sizeof *lanes->list.items, compare_lanes);
    return NULL;
}

void lanes_deinit(struct lanes *lanes)
{
    table_deinit(&lanes->list);
    free(lanes->moments.items);
}
