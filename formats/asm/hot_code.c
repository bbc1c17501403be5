#include "formats/asm/hot_code.h"

#include "base/sort.h"

static int compare_routines(const void *left, const void *right, void *context)
{
    const struct hot_routine *a = left, *b = right;
    const struct hot_code *hot = context;
    int order = COMPARE(b->weight, a->weight);
    return order ? order
                 : strcmp(pool_text(&hot->captions.texts, a->caption),
                          pool_text(&hot->captions.texts, b->caption));
}

static pconv_error *add_frame(struct hot_code *hot, const struct profile *profile,
                              const struct frame *frame, int64_t weight)
{
    const struct location *location = &profile->locations.items[frame->location];
    const struct caption *outermost =
        &hot->captions.list.items[hot->captions.starts[frame->location + 1] - 1];
    const struct routine *routine = profile_routine_of(profile, location);
    struct hot_routine added = {routine ? location->routine : 0, outermost->text,
                                outermost->module};
    uint32_t id;
    TRY(table_intern(&hot->routines, &added, &id));
    hot->routines.items[id].weight += weight;
    return vec_push(&hot->routines.items[id].places,
                    (struct hot_place){routine ? location->offset - routine->offset : 0, weight,
                                       !frame->is_return && !location->is_inferred});
}

pconv_error *hot_code_init(struct hot_code *hot, const pconv_profile *view)
{
    const struct profile *profile = view->profile;
    TRY(captions_init(&hot->captions, profile, (struct caption_style){0}));
    /* Samples are in the same order on every run, and the numbers of frames are not. */
    VEC_EACH (sample, &profile->samples) {
        struct stack stack = profile->stacks.items[sample->stack];
        if (sample->event == view->main_event && stack.depth)
            TRY(add_frame(hot, profile, &profile->frames.items[*stack.frames],
                          view_value(view, sample)));
    }
    VEC_EACH (routine, &hot->routines)
        TRY(vec_sort_by_key(&routine->places));
    if (hot->routines.count)
        qsort_r(hot->routines.items, hot->routines.count, sizeof *hot->routines.items,
                compare_routines, hot);
    return NULL;
}

void hot_code_deinit(struct hot_code *hot)
{
    captions_deinit(&hot->captions);
    VEC_EACH (routine, &hot->routines)
        free(routine->places.items);
    table_deinit(&hot->routines);
}
