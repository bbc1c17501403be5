#include "symbolize/chains/insertions.h"

#include "base/sort.h"
#include "symbolize/symbolizer.h"

#define REQUESTS_PER_TASK 512

/* Requests are sorted by their frames, so one thread reads the code for all of a call site's. */
struct request {
    uint64_t frames;
    struct insertion *insertion;
};

struct answer {
    bool has_gap, has_caller;
    struct raw_frame caller;
};

struct inferred_frame {
    uint64_t address;
    uint32_t region;

    uint32_t frame;
};

struct working {
    struct capture *capture;
    struct inserter *inserters;
    const struct chain_link *links;
    VEC(struct request) requests;
    struct answer *answers; /* by request; a repeated request has none */
    TABLE(struct inferred_frame, region) inferred;
};

static void working_deinit(struct working *working)
{
    free(working->requests.items);
    free(working->answers);
    table_deinit(&working->inferred);
}

pconv_error *inserters_create(struct exports *exports, struct inserter **inserters)
{
    unsigned threads = exports->code->capture->symbolizer->threads;
    TRY_ALLOC(*inserters = calloc(threads, sizeof **inserters));
    for (struct inserter *inserter = *inserters; inserter < *inserters + threads; inserter++) {
        inserter->view.code = exports->code;
        inserter->search = (struct caller_search){&inserter->view, exports};
    }
    return NULL;
}

void inserters_destroy(struct inserter *inserters, unsigned threads)
{
    for (unsigned thread = 0; inserters && thread < threads; thread++) {
        table_deinit(&inserters[thread].insertions);
        caller_search_deinit(&inserters[thread].search);
        code_view_deinit(&inserters[thread].view);
    }
    free(inserters);
}

/* Several threads may have met the same pair of frames. */
static bool is_repeated(const struct working *working, size_t id)
{
    return id && working->requests.items[id - 1].frames == working->requests.items[id].frames;
}

static pconv_error *find_answer(const struct working *working, struct caller_search *search,
                                const struct insertion *insertion, struct answer *answer)
{
    const struct capture *capture = working->capture;
    const struct raw_frame *frameless = capture_raw_frame(capture, insertion->frameless),
                           *returned_to = capture_raw_frame(capture, insertion->returned_to);
    if (capture->chains.have_link_register && !frameless->is_return &&
        !working->links[insertion->frameless].saves_return_address)
        return NULL;
    struct skipped_caller skipped;
    TRY(skipped_caller_find(search, frameless, returned_to, &skipped));
    answer->has_caller =
        skipped.is_known &&
        recorded_code_frame_at(search->view->code, skipped.start, returned_to, &answer->caller);
    answer->has_gap = skipped.leaves_gap || answer->has_caller != skipped.is_known;
    return NULL;
}

static pconv_error *find_answers(void *context, unsigned lane, size_t task)
{
    const struct working *working = context;
    size_t end = MIN((task + 1) * REQUESTS_PER_TASK, working->requests.count);
    for (size_t id = task * REQUESTS_PER_TASK; id < end; id++)
        if (!is_repeated(working, id))
            TRY(find_answer(working, &working->inserters[thread_of_lane(lane)].search,
                            working->requests.items[id].insertion, &working->answers[id]));
    return NULL;
}

static pconv_error *add_inferred(struct working *working, struct raw_frame raw, uint32_t *frame)
{
    struct chains *chains = &working->capture->chains;
    raw.frame = (uint32_t)(working->capture->profile->frames.count + chains->inferred.count);
    struct inferred_frame inferred = {raw.address, raw.region, raw.frame};
    uint32_t at;
    TRY(table_intern(&working->inferred, &inferred, &at));
    *frame = working->inferred.items[at].frame;
    return *frame == raw.frame ? vec_push(&chains->inferred, raw) : NULL;
}

static pconv_error *fill_insertion(struct working *working, size_t id)
{
    struct insertion *insertion = working->requests.items[id].insertion;
    const struct answer *answer = &working->answers[id];
    if (is_repeated(working, id))
        *insertion = *working->requests.items[id - 1].insertion;
    if (answer->has_gap)
        insertion->frames[insertion->count++] = working->capture->chains.gap_mark;
    if (answer->has_caller)
        TRY(add_inferred(working, answer->caller, &insertion->frames[insertion->count++]));
    return NULL;
}

static int compare_places(const void *a, const void *b)
{
    const struct raw_frame *first = a, *second = b;
    return first->region == second->region ? COMPARE(first->address, second->address)
                                           : COMPARE(first->region, second->region);
}

pconv_error *inserters_work_out(struct inserter *inserters, const struct chain_link *links)
{
    struct capture *capture = inserters->view.code->capture;
    unsigned threads = capture->symbolizer->threads;
    SCOPED(working_deinit) struct working working = {capture, inserters, links};
    for (unsigned thread = 0; thread < threads; thread++)
        VEC_EACH (insertion, &inserters[thread].insertions) {
            uint64_t frames = (uint64_t)insertion->returned_to << 32 | insertion->frameless;
            TRY(vec_push(&working.requests, (struct request){frames, insertion}));
        }
    TRY(vec_sort_by_key(&working.requests));
    TRY_ALLOC(working.answers = calloc(working.requests.count + 1, sizeof *working.answers));
    TRY(parallel_run(&(struct parallel_job){tasks_for(working.requests.count, REQUESTS_PER_TASK),
                                            threads, &working, find_answers}));
    for (size_t id = 0; id < working.requests.count; id++)
        TRY(fill_insertion(&working, id));
    /* The numbers of frames depend on the timing of threads, and the output must not. */
    if (capture->chains.inferred.count)
        qsort(capture->chains.inferred.items, capture->chains.inferred.count,
              sizeof(struct raw_frame), compare_places);
    return NULL;
}
