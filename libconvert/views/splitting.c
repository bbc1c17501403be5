/* Moves a branch's walkers on by one name, and sorts them into its children. */
#include "base/parallel.h"
#include "views/walker.h"

/* Fewer walkers than this take less time to move than a thread takes to start. */
#define WALKERS_PER_THREAD 8192

/* The walkers that took steps of one name, and that all end there or all go on. */
struct walker_group {
    uint64_t width;
    uint32_t key; /* twice the text, plus one if they go on */
    uint32_t count, first, next;
    uint64_t earliest;  /* its first sample in the upper half, and the step that this one took */
    uint32_t joined_as; /* if it is a part's, its number among the groups of the whole branch */
    bool is_recursive;
};

/* Unnamed frames may be different functions, so they are never taken for recursion. */
static bool skip_recursion(const struct branching *branching, struct walker *walker, uint32_t taken)
{
    uint32_t text = text_of_step(branching, taken), before = walker->step;
    uint32_t frames_before = walker->frames_left;
    while (taken < empty_stack_step(branching) && walker->step < empty_stack_step(branching) &&
           text_of_step(branching, walker->step) == text &&
           *pool_text(&branching->captions->texts, text) != '[')
        take_step(branching, walker);
    return walker->step != before || walker->frames_left != frames_before;
}

PREFETCHER void prefetch_frames(const struct branching *branching, const struct walker *walker)
{
    __builtin_prefetch(walker->next_frame - !branching->shape.is_reversed);
}

static pconv_error *start_groups(struct splitter *splitter)
{
    if (!splitter->group_of) {
        size_t keys = 2 * pool_count(&splitter->branching->captions->texts);
        TRY_ALLOC(splitter->group_of = calloc(keys, sizeof *splitter->group_of));
    }
    splitter->groups.count = 0;
    return NULL;
}

static pconv_error *find_group(struct splitter *splitter, uint32_t key, uint32_t *id)
{
    if (UNLIKELY(!splitter->group_of[key])) {
        TRY(vec_push(&splitter->groups, (struct walker_group){.key = key, .earliest = UINT64_MAX}));
        splitter->group_of[key] = (uint32_t)splitter->groups.count;
    }
    *id = splitter->group_of[key] - 1;
    return NULL;
}

static pconv_error *form_groups(struct splitter *splitter, struct branch branch)
{
    const struct branching *branching = splitter->branching;
    struct walker *walkers = branching->walkers + branch.going_on;
    size_t count = branch.end - branch.going_on;
    TRY(start_groups(splitter));
    for (size_t i = 0; i < MIN(LOOK_AHEAD, count); i++)
        prefetch_frames(branching, &walkers[i]);
    for (size_t i = 0; i < count; i++) {
        struct walker *walker = &walkers[i];
        if (i + LOOK_AHEAD < count)
            prefetch_frames(branching, walker + LOOK_AHEAD);
        uint32_t taken = walker->step;
        take_step(branching, walker);
        bool is_recursive =
            UNLIKELY(branching->shape.merges_recursion) && skip_recursion(branching, walker, taken);
        if (walker->step == NO_ID)
            prefetch_weights(branching, walker->sample);
        TRY(find_group(splitter, 2 * text_of_step(branching, taken) + (walker->step != NO_ID),
                       &walker->group));
        struct walker_group *group = &splitter->groups.items[walker->group];
        group->count++;
        group->width += walker->width;
        group->is_recursive |= is_recursive;
        group->earliest = MIN(group->earliest, (uint64_t)walker->sample << 32 | taken);
    }
    return NULL;
}

/* Gives the group with this key, if there is one, the next places in the child. */
static void place_group(struct splitter *splitter, uint32_t key, struct branch *child,
                        uint64_t *earliest)
{
    if (!splitter->group_of[key])
        return;
    struct walker_group *group = &splitter->groups.items[splitter->group_of[key] - 1];
    splitter->group_of[key] = 0;
    group->first = group->next = child->end;
    child->end += group->count;
    child->width += group->width;
    child->is_recursive |= group->is_recursive;
    if (group->earliest < *earliest) {
        *earliest = group->earliest;
        uint32_t step = (uint32_t)group->earliest;
        child->caption = step < empty_stack_step(splitter->branching) ? step : NO_ID;
    }
}

static void move_walkers_to_groups(struct splitter *splitter)
{
    struct walker *walkers = splitter->branching->walkers;
    struct walker_group *groups = splitter->groups.items;
    for (uint32_t id = 0; id + 1 < splitter->groups.count; id++) {
        for (uint32_t at = groups[id].next; at < groups[id].first + groups[id].count; at++) {
            while (walkers[at].group != id) {
                struct walker stray = walkers[at];
                uint32_t *place = &groups[stray.group].next;
                while (walkers[*place].group == stray.group)
                    ++*place;
                walkers[at] = walkers[*place];
                walkers[(*place)++] = stray;
            }
        }
    }
}

/* A branch whose walkers are divided among threads, each of which forms groups of its own. */
struct division {
    struct splitter *parts;
    size_t count;
    struct branch whole;
};

static void division_deinit(struct division *division)
{
    for (size_t part = 0; division->parts && part < division->count; part++)
        splitter_deinit(&division->parts[part]);
    free(division->parts);
}

static struct branch part_of(const struct division *division, size_t part)
{
    uint64_t first = division->whole.going_on, size = division->whole.end - first;
    return (struct branch){.going_on = (uint32_t)(first + size * part / division->count),
                           .end = (uint32_t)(first + size * (part + 1) / division->count)};
}

static pconv_error *form_groups_of_part(void *context, unsigned lane, size_t part)
{
    (void)lane;
    const struct division *division = context;
    return form_groups(&division->parts[part], part_of(division, part));
}

static pconv_error *join_groups(struct splitter *splitter, struct splitter *part,
                                struct branch branch)
{
    VEC_EACH (own, &part->groups) {
        TRY(find_group(splitter, own->key, &own->joined_as));
        struct walker_group *group = &splitter->groups.items[own->joined_as];
        group->count += own->count;
        group->width += own->width;
        group->is_recursive |= own->is_recursive;
        group->earliest = MIN(group->earliest, own->earliest);
    }
    struct walker *walkers = splitter->branching->walkers;
    for (uint32_t at = branch.going_on; at < branch.end; at++)
        walkers[at].group = part->groups.items[walkers[at].group].joined_as;
    return NULL;
}

static pconv_error *form_groups_on_threads(struct splitter *splitter, struct branch branch,
                                           unsigned threads)
{
    SCOPED(division_deinit) struct division division = {.count = threads, .whole = branch};
    TRY_ALLOC(division.parts = calloc(threads, sizeof *division.parts));
    for (size_t part = 0; part < threads; part++)
        division.parts[part].branching = splitter->branching;
    TRY(parallel_run(&(struct parallel_job){threads, threads, &division, form_groups_of_part}));
    TRY(start_groups(splitter));
    for (size_t part = 0; part < threads; part++)
        TRY(join_groups(splitter, &division.parts[part], part_of(&division, part)));
    return NULL;
}

pconv_error *branch_split(struct splitter *splitter, struct branch branch, branch_list *children)
{
    unsigned threads = MIN(splitter->threads, (branch.end - branch.going_on) / WALKERS_PER_THREAD);
    TRY(threads > 1 ? form_groups_on_threads(splitter, branch, threads)
                    : form_groups(splitter, branch));
    uint32_t next = branch.going_on;
    VEC_EACH (group, &splitter->groups) {
        if (!splitter->group_of[group->key])
            continue;
        struct branch child = {.text = group->key / 2, .first = next, .end = next};
        uint64_t earliest = UINT64_MAX;
        place_group(splitter, 2 * child.text, &child, &earliest);
        child.going_on = child.end;
        place_group(splitter, 2 * child.text + 1, &child, &earliest);
        next = child.end;
        TRY(vec_push(children, child));
    }
    move_walkers_to_groups(splitter);
    return NULL;
}

void splitter_deinit(struct splitter *splitter)
{
    free(splitter->group_of);
    free(splitter->groups.items);
}
