#include "symbolize/engine.h"

#include "base/sort.h"

struct run {
    const struct engine_job *job;
    const struct symbol_source **sources; /* by inquiry */
    VEC(struct slice) slices;
    struct answers *answers; /* by lane */
};

static void run_deinit(struct run *run)
{
    for (unsigned lane = 0; run->answers && lane < parallel_lanes(run->job->threads); lane++)
        answers_deinit(&run->answers[lane]);
    free(run->answers);
    free(run->sources);
    free(run->slices.items);
}

static int compare_ranks(const void *a, const void *b)
{
    return COMPARE(((const struct question *)a)->rank, ((const struct question *)b)->rank);
}

pconv_error *inquiry_sort(struct inquiry *inquiry)
{
    TRY(vec_sort_by_key(&inquiry->questions));
    struct question *questions = inquiry->questions.items;
    for (size_t first = 0, end = 0; first < inquiry->questions.count; first = end) {
        while (end < inquiry->questions.count && questions[end].offset == questions[first].offset)
            end++;
        if (end - first > 1)
            qsort(questions + first, end - first, sizeof *questions, compare_ranks);
    }
    return NULL;
}

static pconv_error *prepare_inquiry(void *context, unsigned lane, size_t task)
{
    (void)lane;
    static const struct symbol_source no_symbols;
    const struct run *run = context;
    const struct engine_job *job = run->job;
    /* The kernel is the first part, so it goes last while its symbols are still being loaded. */
    bool waits_for_kernel = job->loading_kallsyms && job->loading_kallsyms->work;
    size_t number = waits_for_kernel ? job->inquiry_count - 1 - task : task;
    struct inquiry *inquiry = &job->inquiries[number];
    TRY(inquiry_sort(inquiry));
    run->sources[number] = &no_symbols;
    if (inquiry->part == NO_ID || !inquiry->questions.count)
        return NULL;
    return code_map_source(job->map, inquiry->part, &run->sources[number]);
}

static pconv_error *cut_into_slices(struct run *run)
{
    for (size_t number = 0; number < run->job->inquiry_count; number++) {
        const struct inquiry *inquiry = &run->job->inquiries[number];
        size_t count = inquiry->questions.count;
        for (size_t first = 0; first < count; first += QUESTIONS_PER_SLICE)
            TRY(vec_push(&run->slices, (struct slice){inquiry, run->sources[number],
                                                      inquiry->questions.items + first,
                                                      MIN(QUESTIONS_PER_SLICE, count - first)}));
    }
    return NULL;
}

static pconv_error *answer_slice(void *context, unsigned lane, size_t task)
{
    const struct run *run = context;
    const struct slice *slice = &run->slices.items[task];
    struct answers *answers = &run->answers[lane];
    uint64_t offsets[QUESTIONS_PER_SLICE];
    for (size_t i = 0; i < slice->count; i++)
        offsets[i] = slice->questions[i].offset;
    answers_deinit(answers);
    answers->options = run->job->map->locator.options;
    answers->keeps_nameless = run->job->keeps_nameless;
    return source_look_up(slice->source, offsets, slice->count, answers);
}

static pconv_error *deliver_slice(void *context, unsigned lane, size_t task)
{
    const struct run *run = context;
    const struct engine_job *job = run->job;
    const struct slice *slice = &run->slices.items[task];
    TRY(source_report_refusal(slice->source, job->feedback));
    TRY(source_report_gaps(slice->source, &run->answers[lane], job->feedback));
    TRY(job->receive(job->context, slice, &run->answers[lane]));
    return feedback_progress(job->feedback, "naming", task + 1, run->slices.count);
}

pconv_error *engine_run(const struct engine_job *job)
{
    SCOPED(run_deinit) struct run run = {job};
    TRY_ALLOC(run.sources = calloc(job->inquiry_count + 1, sizeof(struct symbol_source *)));
    TRY_ALLOC(run.answers = calloc(parallel_lanes(job->threads), sizeof *run.answers));
    TRY(feedback_progress(job->feedback, "loading symbols", 0, 0));
    TRY(parallel_run(&(struct parallel_job){job->inquiry_count, job->threads, &run, prepare_inquiry,
                                            .sideline = job->loading_kallsyms}));
    if (job->loading_kallsyms)
        sideline_join(job->loading_kallsyms);
    TRY(cut_into_slices(&run));
    return parallel_run(&(struct parallel_job){run.slices.count, job->threads, &run, answer_slice,
                                               deliver_slice, .sideline = job->beside});
}
