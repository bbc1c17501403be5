#include "base/sized_struct.h"
#include "base/table.h"
#include "events/abi.h"
#include "record/attrs.h"
#include "record/bytes.h"
#include "record/existing.h"
#include "record/perf_file.h"
#include "record/rings.h"
#include "record/samples.h"
#include "record/silence.h"

#include <inttypes.h>

/* While files wait to be copied, collecting returns this soon, so that the copying gets on. */
#define MILLISECONDS_WHILE_COPYING 10
/* A new Python has no frames until its mapping has been seen, and it starts within a few of these.
 */
#define MILLISECONDS_BETWEEN_PREVIEWS 5

struct event_of_id {
    uint64_t id;

    uint32_t event;
};

struct pconv_recorder {
    pconv_sampling sampling;
    struct attachment attachment;
    struct rings rings;
    struct survey survey;
    struct perf_file file;
    struct text records;
    TABLE(struct event_of_id, id) events;
    pconv_recorded_runtime runtime; /* the last one that was asked for */
    bool is_stopped, is_finished, lacks_enclosures;
};

void pconv_recorder_free(pconv_recorder *recorder)
{
    if (!recorder)
        return;
    perf_file_close(&recorder->file);
    rings_unmap(&recorder->rings);
    attachment_deinit(&recorder->attachment);
    survey_deinit(&recorder->survey);
    table_deinit(&recorder->events);
    free(recorder->records.data);
    free(recorder);
}

/* How much of the stack is copied depends on the buffers, so smaller ones mean opening again. */
static pconv_error *open_events(pconv_recorder *recorder)
{
    const pconv_sampling *sampling = &recorder->sampling;
    uint64_t granted = sampling_buffer_size(sampling), asked;
    do {
        asked = granted;
        rings_unmap(&recorder->rings);
        TRY(sampling_open(sampling, asked, &recorder->attachment));
        TRY(rings_map(&recorder->rings, &recorder->attachment, asked));
        granted = recorder->rings.list.items->page->data_size;
    } while (granted < asked);
    if (granted >= sampling->buffer_bytes)
        return NULL;
    return feedback_warn(&recorder->attachment.feedback,
                         "each CPU's buffer has only %" PRIu64
                         " KiB; kernel.perf_event_mlock_kb and ulimit -l bound them",
                         granted >> 10);
}

static pconv_error *survey_records(pconv_recorder *recorder, const struct text *records, size_t at)
{
    while (at < records->size) {
        const struct perf_event_header *record = (const void *)(records->data + at);
        TRY(survey_note(&recorder->survey, record));
        at += record->size;
    }
    return NULL;
}

static pconv_error *survey_processes(pconv_recorder *recorder, struct text *records)
{
    AUTO_FREE id_list pids = {0};
    size_t first = records->size;
    TRY(attachment_list_processes(&recorder->attachment, &pids));
    VEC_EACH (pid, &pids)
        TRY(existing_add_process(records, *pid, recorder->sampling.stack_bytes));
    return survey_records(recorder, records, first);
}

static pconv_error *add_existing(pconv_recorder *recorder)
{
    struct attachment *attachment = &recorder->attachment;
    bool samples_kernel = false;
    VEC_EACH (event, &attachment->events)
        samples_kernel |= !event->attr.exclude_kernel;
    if (samples_kernel)
        TRY(existing_add_kernel(&recorder->records));
    TRY(survey_records(recorder, &recorder->records, 0));
    if (attachment->scope == PCONV_SCOPE_COMMAND)
        return NULL;
    /* A Python has frames in its very first sample only if it is known before the events start. */
    AUTO_FREE struct text earlier = {0};
    TRY(recorder->survey.python.program ? survey_processes(recorder, &earlier) : NULL);
    /* The maps that are kept are read after the start, so that no new mapping falls between. */
    TRY(attachment_switch(attachment, true));
    return survey_processes(recorder, &recorder->records);
}

static pconv_error *start(pconv_recorder *recorder, const char *path)
{
    const struct attachment *attachment = &recorder->attachment;
    recorder->survey.most_frames = (size_t)system_setting("perf_event_max_stack", 127);
    struct python *python = &recorder->survey.python;
    if (recorder->sampling.python && recorder->sampling.call_graph != PCONV_CALL_GRAPH_NONE)
        python_open(python, &recorder->attachment.feedback);
    recorder->attachment.program = python->program ? python_program_fd(python->program) : 0;
    TRY(open_events(recorder));
    python_connect(python, &recorder->rings);
    TRY(perf_file_open(&recorder->file, path, attachment, &recorder->survey,
                       sampling_thins_stacks(&recorder->sampling)));
    for (uint32_t i = 0, at; i < attachment->open.count; i++) {
        struct event_of_id entry = {recorder->file.ids[i], attachment->open.items[i].event};
        TRY(table_intern(&recorder->events, &entry, &at));
    }
    TRY(add_existing(recorder));
    return perf_file_append(&recorder->file, &recorder->records);
}

static void release(pconv_recorder **recorder)
{
    pconv_recorder_free(*recorder);
}

/* Takes over *recorder, whose attachment is aimed, unless it fails. */
static pconv_error *open_aimed(pconv_recorder **recorder, const pconv_sampling *given,
                               const char *path, pconv_recorder **opened)
{
    pconv_sampling *sampling = &(*recorder)->sampling;
    TRY(given ? sized_copy(sampling, sizeof *sampling, given, KEY_THROUGH(pconv_sampling, off_cpu),
                           "pconv_sampling")
              : NULL);
    if (!path)
        return error_new(PCONV_ERROR_USAGE, "the recording's path is NULL");
    if (sampling->call_graph)
        sampling->stack_bytes = 0;
    TRY(start(*recorder, path));
    *opened = *recorder;
    *recorder = NULL;
    return NULL;
}

pconv_error *pconv_recorder_open(const pconv_sampling *sampling, pconv_scope scope, int id,
                                 const char *path, pconv_recorder **opened)
{
    SCOPED(release) pconv_recorder *recorder = calloc(1, sizeof *recorder);
    TRY_ALLOC(recorder);
    recorder->attachment = (struct attachment){scope, id};
    return open_aimed(&recorder, sampling, path, opened);
}

pconv_error *pconv_recorder_attach(const pconv_sampling *sampling, const pconv_processes *processes,
                                   const char *path, pconv_recorder **opened)
{
    SCOPED(release) pconv_recorder *recorder = calloc(1, sizeof *recorder);
    TRY_ALLOC(recorder);
    TRY(attachment_aim(&recorder->attachment, processes));
    return open_aimed(&recorder, sampling, path, opened);
}

/* The end of a round tells perf how far it may sort. */
static pconv_error *end_round(pconv_recorder *recorder)
{
    add_header(&recorder->records, RECORD_FINISHED_ROUND, 0, 0);
    return perf_file_append(&recorder->file, &recorder->records);
}

pconv_error *pconv_recorder_publish(pconv_recorder *recorder)
{
    return store_publish(&recorder->file.store);
}

static pconv_error *preview(void *context, const struct perf_event_header *record)
{
    pconv_recorder *recorder = context;
    return survey_note(&recorder->survey, record);
}

/* The loss may be told by one of the BPF program's events, which the file does not list. */
static void add_loss(pconv_recorder *recorder, const struct perf_event_header *record)
{
    uint64_t words[1 + 2 + TRAILER_SIZE / 8] = {0}, *trailer = words + 3;
    memcpy(words, record, MIN(record->size, sizeof words));
    if (table_find(&recorder->events, &words[1]) == NO_ID)
        words[1] = trailer[3] = *recorder->file.ids;
    python_drop_pieces(&recorder->survey.python, load_u32((const uint8_t *)&trailer[2], false));
    text_add_bytes(&recorder->records, words, sizeof words);
}

static pconv_error *take_sample(pconv_recorder *recorder, const struct perf_event_header *sample)
{
    uint32_t at = table_find(&recorder->events, (const uint64_t *)(sample + 1));
    if (at == NO_ID)
        return python_take_piece(&recorder->survey.python, sample);
    const struct named_event *event =
        &recorder->attachment.events.items[recorder->events.items[at].event];
    return sample_add(&recorder->survey, &event->attr, sample,
                      sampling_thins_stacks(&recorder->sampling), &recorder->records);
}

static pconv_error *take(void *context, const struct perf_event_header *record)
{
    const size_t most_waiting = 1 << 20;
    pconv_recorder *recorder = context;
    if (record->type == PERF_RECORD_SAMPLE)
        TRY(take_sample(recorder, record));
    else if (record->type == PERF_RECORD_LOST)
        add_loss(recorder, record);
    else
        text_add_bytes(&recorder->records, record, record->size);
    return recorder->records.size < most_waiting
               ? NULL
               : perf_file_append_packed(&recorder->file, &recorder->records);
}

static pconv_error *drain(pconv_recorder *recorder)
{
    uint64_t before = recorder->file.data_size;
    TRY(rings_drain(&recorder->rings, preview, take, recorder));
    TRY(perf_file_append_packed(&recorder->file, &recorder->records));
    return recorder->file.data_size > before ? end_round(recorder) : NULL;
}

/* A file that cannot be enclosed may cost names, but no samples. */
static pconv_error *tolerate(pconv_recorder *recorder, pconv_error *failure)
{
    if (!failure)
        return NULL;
    recorder->lacks_enclosures = true;
    pconv_error *error = feedback_warn(&recorder->attachment.feedback,
                                       "a file could not be enclosed in the recording: %s",
                                       pconv_error_get_message(failure));
    pconv_error_free(failure);
    return error;
}

static pconv_error *wait_for_records(pconv_recorder *recorder, int milliseconds)
{
    const int step = MILLISECONDS_BETWEEN_PREVIEWS;
    while (recorder->survey.python.program && (milliseconds < 0 || milliseconds > step)) {
        if (!rings_wait(&recorder->rings, step))
            return NULL;
        TRY(rings_preview(&recorder->rings, preview, recorder));
        milliseconds -= milliseconds < 0 ? 0 : step;
    }
    rings_wait(&recorder->rings, milliseconds);
    return NULL;
}

pconv_error *pconv_recorder_collect(pconv_recorder *recorder, int milliseconds)
{
    if (recorder->is_stopped || recorder->file.is_cut)
        return error_new(PCONV_ERROR_USAGE, "the recording is finished");
    if (enclosures_are_waiting(&recorder->survey.enclosures) &&
        (milliseconds < 0 || milliseconds > MILLISECONDS_WHILE_COPYING))
        milliseconds = MILLISECONDS_WHILE_COPYING;
    TRY(wait_for_records(recorder, milliseconds));
    TRY(drain(recorder));
    return tolerate(recorder, survey_enclose_some(&recorder->survey));
}

/*
 * The kernel reports lost samples with the next record, so a loss at the very end is not reported.
 */
static void add_last_loss(pconv_recorder *recorder, uint64_t lost)
{
    if (lost <= recorder->file.lost)
        return;
    add_header(&recorder->records, PERF_RECORD_LOST, 0, 16 + TRAILER_SIZE);
    add_u64(&recorder->records, *recorder->file.ids);
    add_u64(&recorder->records, lost - recorder->file.lost);
    add_zeros(&recorder->records, TRAILER_SIZE);
}

static pconv_error *stop(pconv_recorder *recorder)
{
    TRY(attachment_switch(&recorder->attachment, false));
    if (recorder->file.is_cut)
        return NULL;
    TRY(drain(recorder));
    struct event_totals totals = event_totals_read(&recorder->attachment);
    add_last_loss(recorder, totals.lost);
    TRY(end_round(recorder));
    return recorder->file.samples || recorder->file.lost
               ? NULL
               : explain_silence(&recorder->attachment, totals);
}

pconv_error *pconv_recorder_stop(pconv_recorder *recorder)
{
    pconv_error *error = recorder->is_stopped ? NULL : stop(recorder);
    recorder->is_stopped = true;
    recorder->file.is_cut |= error != NULL;
    return error;
}

pconv_error *pconv_recorder_finish(pconv_recorder *recorder)
{
    if (recorder->is_finished)
        return error_new(PCONV_ERROR_USAGE, "the recording is finished");
    recorder->is_finished = true;
    pconv_error *error = pconv_recorder_stop(recorder);
    if (!recorder->file.is_cut)
        error = tolerate(recorder, survey_enclose_rest(&recorder->survey));
    error = error_first(error, perf_file_finish(&recorder->file));
    recorder->lacks_enclosures |= error != NULL;
    return error;
}

int pconv_recorder_reads_python(const pconv_recorder *recorder)
{
    return recorder->survey.python.program != NULL;
}

int pconv_recorder_has_enclosed(const pconv_recorder *recorder)
{
    return recorder->file.has_enclosures && !recorder->lacks_enclosures;
}

const pconv_recorded_runtime *pconv_recorder_next_runtime(pconv_recorder *recorder,
                                                          size_t *position)
{
    const struct watched *watched = &recorder->survey.watched;
    while (*position < watched->processes.count) {
        const struct watched_process *process = &watched->processes.items[(*position)++];
        if (!process->runtime || !process->is_looked_at)
            continue;
        watched_describe(process, &recorder->runtime);
        return &recorder->runtime;
    }
    return NULL;
}

uint64_t pconv_recorder_samples(const pconv_recorder *recorder)
{
    return recorder->file.samples;
}

uint64_t pconv_recorder_lost(const pconv_recorder *recorder)
{
    return recorder->file.lost;
}

const char *pconv_recorder_warning(const pconv_recorder *recorder, size_t index)
{
    return feedback_warning_at(&recorder->attachment.feedback, index);
}
