#include "views/namesakes.h"

#include "base/parallel.h"

#define SAMPLES_PER_TASK 2048
/* A larger table would take more memory than it saves time. */
#define MOST_MERGED ((size_t)1 << 20)

void weights_add_sample(struct weights *weights, const pconv_profile *view,
                        const struct sample *sample)
{
    if (sample->event != view->main_event) {
        weights->base_value += view_value(view, sample);
        return;
    }
    weights->value += view_value(view, sample);
    weights->samples +=
        event_samples(view->profile, view_event(view), sample->count, sample->weight);
}

/* The names of a frame and of what is inlined in it. */
struct chain {
    uint32_t text, rest;
};

struct lane {
    frame_list chains;
    XXH128_hash_t digests[SAMPLES_PER_TASK];
};

struct merging {
    namesake_table *table;
    const pconv_profile *view;
    const uint32_t *thread_names;
    TABLE(struct chain, rest) chains;
    uint32_t *chain_of; /* by frame */
    struct lane *lanes;
    _Atomic bool is_given_up;
};

static void merging_deinit(struct merging *merging)
{
    for (unsigned i = 0; merging->lanes && i < parallel_lanes(merging->view->threads); i++)
        free(merging->lanes[i].chains.items);
    free(merging->lanes);
    free(merging->chain_of);
    table_deinit(&merging->chains);
}

static pconv_error *find_chains(struct merging *merging, const struct captions *captions)
{
    const struct profile *profile = merging->view->profile;
    TRY_ALLOC(merging->chain_of = calloc(profile->frames.count + 1, sizeof *merging->chain_of));
    for (size_t frame = 0; frame < profile->frames.count; frame++) {
        const uint32_t *starts = &captions->starts[profile->frames.items[frame].location];
        uint32_t *chain = &merging->chain_of[frame];
        *chain = NO_ID;
        for (uint32_t caption = starts[0]; caption < starts[1]; caption++) {
            struct chain longer = {captions->list.items[caption].text, *chain};
            TRY(table_intern(&merging->chains, &longer, chain));
        }
    }
    return NULL;
}

static size_t count_in_task(const struct merging *merging, size_t task)
{
    size_t left = merging->view->profile->samples.count - task * SAMPLES_PER_TASK;
    return merging->is_given_up ? 0 : MIN(left, SAMPLES_PER_TASK);
}

static pconv_error *digest_samples(void *context, unsigned number, size_t task)
{
    const struct merging *merging = context;
    const struct profile *profile = merging->view->profile;
    const struct sample *samples = profile->samples.items + task * SAMPLES_PER_TASK;
    const uint32_t *chain_of = merging->chain_of;
    struct lane *lane = &merging->lanes[number];
    for (size_t i = 0, count = count_in_task(merging, task); i < count; i++) {
        profile_prefetch_after(profile, task * SAMPLES_PER_TASK + i);
        struct stack stack = profile->stacks.items[samples[i].stack];
        TRY(vec_reserve(&lane->chains, (size_t)stack.depth + 1));
        uint32_t *chains = lane->chains.items;
        for (uint32_t depth = 0; depth < stack.depth; depth++)
            chains[depth] = chain_of[stack.frames[depth]];
        chains[stack.depth] = merging->thread_names[samples[i].thread];
        lane->digests[i] = XXH3_128bits(chains, (stack.depth + 1) * sizeof *chains);
    }
    return NULL;
}

/* A look-up loads a slot of the index and then its item, so each is started some digests ahead. */
PREFETCHER void prefetch_after(const namesake_table *table, const XXH128_hash_t *digest,
                               size_t left)
{
    const size_t ahead = 8;
    if (left <= 2 * ahead)
        return;
    index_prefetch(&table->index, (uint32_t)digest[2 * ahead].low64);
    struct index_probe probe = index_probe(&table->index, (uint32_t)digest[ahead].low64);
    uint32_t soon = index_next(&probe);
    if (soon != NO_ID)
        __builtin_prefetch(&table->items[soon]);
}

static pconv_error *merge_samples(void *context, unsigned number, size_t task)
{
    struct merging *merging = context;
    namesake_table *table = merging->table;
    const XXH128_hash_t *digests = merging->lanes[number].digests;
    for (size_t i = 0, count = count_in_task(merging, task); i < count; i++) {
        struct namesakes found = {digests[i], .first_sample = task * SAMPLES_PER_TASK + i};
        const struct sample *sample = &merging->view->profile->samples.items[found.first_sample];
        if (!view_shows(merging->view, sample))
            continue;
        prefetch_after(table, digests + i, count - i);
        uint32_t at;
        TRY(table_intern_hashed(table, &found, (uint32_t)found.digest.low64, &at));
        weights_add_sample(&table->items[at].weights, merging->view, sample);
    }
    merging->is_given_up = table->count > MOST_MERGED;
    return NULL;
}

pconv_error *namesakes_merge(namesake_table *table, const pconv_profile *view,
                             const struct captions *captions, const uint32_t *thread_names)
{
    SCOPED(merging_deinit) struct merging merging = {table, view, thread_names};
    TRY(find_chains(&merging, captions));
    /* Text that came with names has each at most twice, as a leaf and as a caller. */
    if (view->profile->frames.count <= 2 * merging.chains.count &&
        view->profile->threads.count == 1)
        return NULL;
    TRY_ALLOC(merging.lanes = calloc(parallel_lanes(view->threads), sizeof *merging.lanes));
    TRY(parallel_run(
        &(struct parallel_job){tasks_for(view->profile->samples.count, SAMPLES_PER_TASK),
                               view->threads, &merging, digest_samples, merge_samples}));
    index_deinit(&table->index);
    if (merging.is_given_up) {
        free(table->items);
        *table = (namesake_table){0};
    }
    return NULL;
}
