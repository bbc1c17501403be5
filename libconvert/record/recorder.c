#include "base/sized_struct.h"
#include "base/table.h"
#include "events/abi.h"
#include "record/attrs.h"
#include "record/bytes.h"
#include "record/existing.h"
#include "record/perf_file.h"
#include "record/rings.h"

#include <inttypes.h>
#include <unistd.h>

/* Any user may lock 512 KiB for each CPU. The larger size is for samples with copies of stacks. */
#define BUFFER_BYTES (512 << 10)
#define BUFFER_BYTES_FOR_MUCH (4 << 20)

struct pconv_recorder {
    struct attachment attachment;
    struct rings rings;
    struct perf_file file;
    struct text records;
    bool is_finished;
};

void pconv_recorder_free(pconv_recorder *recorder)
{
    if (!recorder)
        return;
    perf_file_close(&recorder->file);
    rings_unmap(&recorder->rings);
    attachment_deinit(&recorder->attachment);
    free(recorder->records.data);
    free(recorder);
}

static pconv_error *start(pconv_recorder *recorder, const pconv_sampling *sampling,
                          const char *path)
{
    struct attachment *attachment = &recorder->attachment;
    TRY(sampling_open(sampling, attachment));
    TRY(perf_file_open(&recorder->file, path, attachment));
    uint64_t usual =
        sampling->stack_bytes || sampling->off_cpu ? BUFFER_BYTES_FOR_MUCH : BUFFER_BYTES;
    TRY(rings_map(&recorder->rings, attachment,
                  sampling->buffer_bytes ? sampling->buffer_bytes : usual));
    uint64_t granted = recorder->rings.list.items->page->data_size;
    if (granted < sampling->buffer_bytes)
        TRY(feedback_warn(&attachment->feedback,
                          "each CPU's buffer has only %" PRIu64
                          " KiB; kernel.perf_event_mlock_kb and ulimit -l bound them",
                          granted >> 10));
    bool samples_kernel = false;
    VEC_EACH (event, &attachment->events)
        samples_kernel |= !event->attr.exclude_kernel;
    if (samples_kernel)
        TRY(existing_add_kernel(&recorder->records));
    if (attachment->scope != PCONV_SCOPE_COMMAND) {
        /* Start the events before reading the maps, so that no new mapping falls between. */
        TRY(attachment_switch(attachment, true));
        TRY(existing_add_process(&recorder->records, attachment->id, sampling->stack_bytes));
    }
    return perf_file_append(&recorder->file, &recorder->records);
}

pconv_error *pconv_recorder_open(const pconv_sampling *given, pconv_scope scope, int id,
                                 const char *path, pconv_recorder **opened)
{
    pconv_sampling sampling = {0};
    TRY(given ? sized_copy(&sampling, sizeof sampling, given, KEY_THROUGH(pconv_sampling, off_cpu),
                           "pconv_sampling")
              : NULL);
    if (!path)
        return error_new(PCONV_ERROR_USAGE, "the recording's path is NULL");
    pconv_recorder *recorder = calloc(1, sizeof *recorder);
    TRY_ALLOC(recorder);
    recorder->attachment = (struct attachment){scope, id};
    pconv_error *error = start(recorder, &sampling, path);
    if (error)
        pconv_recorder_free(recorder);
    else
        *opened = recorder;
    return error;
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

static pconv_error *drain(pconv_recorder *recorder)
{
    uint64_t before = recorder->file.data_size;
    VEC_EACH (ring, &recorder->rings.list) {
        ring_drain(ring, &recorder->records);
        TRY(perf_file_append(&recorder->file, &recorder->records));
    }
    return recorder->file.data_size > before ? end_round(recorder) : NULL;
}

pconv_error *pconv_recorder_collect(pconv_recorder *recorder, int milliseconds)
{
    if (recorder->is_finished || recorder->file.is_cut)
        return error_new(PCONV_ERROR_USAGE, "the recording is finished");
    rings_wait(&recorder->rings, milliseconds);
    return drain(recorder);
}

/*
 * The kernel reports lost samples with the next record, so a loss at the very end is not reported.
 */
static void add_last_loss(pconv_recorder *recorder)
{
    uint64_t lost = 0, reading[3];
    VEC_EACH (open, &recorder->attachment.open)
        lost += read(open->fd, reading, sizeof reading) == sizeof reading ? reading[2] : 0;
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
    add_last_loss(recorder);
    return end_round(recorder);
}

pconv_error *pconv_recorder_finish(pconv_recorder *recorder)
{
    if (recorder->is_finished)
        return error_new(PCONV_ERROR_USAGE, "the recording is finished");
    recorder->is_finished = true;
    pconv_error *error = stop(recorder);
    recorder->file.is_cut |= error != NULL;
    return error_first(error, perf_file_finish(&recorder->file));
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
