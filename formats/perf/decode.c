/* The second pass: decodes each run of samples into a chunk, on all threads. */
#include "formats/perf/off_cpu.h"
#include "formats/perf/python.h"
#include "formats/perf/stacks.h"
#include "io/file.h"

struct decoder {
    struct recording *recording;
    struct text buffer, labels;
    struct stack_reader stacks;
    struct python_reader python;
    TABLE(struct counter_reading, tid) readings;
    struct fault malformed, orphaned;
} __attribute__((aligned(64)));

static pconv_error *remember_reading(struct decoder *decoder, const struct counter_reading *reading,
                                     uint64_t *previous)
{
    struct counter_reading fresh = {reading->id, reading->tid, 0};
    uint32_t at;
    TRY(table_intern(&decoder->readings, &fresh, &at));
    *previous = decoder->readings.items[at].value;
    decoder->readings.items[at].value = reading->value;
    return NULL;
}

/* Each event of a group weighs what it has counted since the group was last read. */
static pconv_error *add_counted(struct decoder *decoder, const struct record *record,
                                const struct attr *attr, struct perf_sample *sample,
                                struct chunk *chunk)
{
    struct counter_reading reading;
    while (perf_sample_next_counter(sample, attr, &reading)) {
        const struct attr *member = attrs_find(&decoder->recording->attrs, reading.id);
        uint64_t previous;
        if (!attr->backward)
            TRY(remember_reading(decoder, &reading, &previous));
        else if (!backward_previous(&decoder->recording->backward, sample->time, &reading,
                                    &previous))
            previous = reading.value - (member == attr ? MIN(sample->period, reading.value) : 0);
        /* A total that fell belongs to a new thread with the id of an old one. */
        uint64_t delta = reading.value - (reading.value < previous ? 0 : previous);
        if (!member)
            fault_note(&decoder->orphaned, record);
        else if (delta > INT64_MAX)
            fault_note(&decoder->malformed, record);
        else if (delta && member->event != NO_ID)
            TRY(chunk_add_sample(chunk, member->event, (struct decimal){(int64_t)delta}));
    }
    return NULL;
}

/* Some versions of perf swap the two ids of the waits that they report as they end. */
static bool unwrap_wait(const pconv_builder *builder, struct perf_sample *sample)
{
    bool is_whole = perf_sample_unwrap_wait(sample);
    int32_t first = sample->pid, second = sample->tid;
    if (!builder_knows_process(builder, first) && builder_knows_process(builder, second))
        sample->pid = second, sample->tid = first;
    return is_whole;
}

/* The next record is mostly a sample like this one, with its callchain at the same place. */
static void foresee_next_stack(const struct record *record, const struct perf_sample *sample,
                               const struct cursor *following, struct chunk *chunk)
{
    const size_t marker = 8;
    if (!sample->callchain.left)
        return;
    size_t start = RECORD_HEADER_SIZE + (size_t)(sample->callchain.at - record->body.at) + marker;
    if (start + FORESEEN_ADDRESSES * sizeof(uint64_t) <= following->left)
        chunk_foresee_addresses(chunk, following->at + start);
}

static pconv_error *decode_sample(struct decoder *decoder, const struct record *record,
                                  const struct cursor *following, struct chunk *chunk)
{
    const struct attr *attr = attrs_of_sample(&decoder->recording->attrs, record->body);
    struct perf_sample sample;
    if (UNLIKELY(!attr || attr->event == NO_ID)) {
        fault_note(&decoder->orphaned, record);
        return NULL;
    }
    if (UNLIKELY(!perf_sample_parse(&sample, attr, &record->body) ||
                 (attr->wraps_waits && !unwrap_wait(decoder->recording->builder, &sample)) ||
                 (sample.period | sample.latency) > INT64_MAX)) {
        fault_note(&decoder->malformed, record);
        return NULL;
    }
    struct occasion occasion = {.time = sample.time < OFF_CPU_TIME ? sample.time : NO_TIME,
                                .pid = sample.pid,
                                .tid = sample.tid,
                                .cpu = sample.cpu,
                                .when = recording_when(decoder->recording, record, sample.time)};
    TRY(chunk_begin_stack(chunk, &occasion));
    foresee_next_stack(record, &sample, following, chunk);
    struct cursor python = {0};
    if (UNLIKELY(sample.annex.left) &&
        (python = annex_find(sample.annex, ANNEX_PYTHON_FRAMES)).left)
        chunk_expect_weaving(chunk);
    TRY(stack_read(&decoder->stacks, attr, attr->wraps_waits ? PERF_RECORD_MISC_USER : record->misc,
                   &sample, chunk));
    if (UNLIKELY(python.left))
        TRY(python_weave(&decoder->python, python, chunk));
    if (UNLIKELY(attr->tracepoint)) {
        decoder->labels.size = 0;
        tracepoint_add_labels(attr->tracepoint, sample.raw, &decoder->labels);
        TRY(chunk_set_labels(chunk, &decoder->labels));
    }
    if (sample.counters.left && (attr->read_format & PERF_FORMAT_ID))
        TRY(add_counted(decoder, record, attr, &sample, chunk));
    else
        TRY(chunk_add_sample(chunk, attr->event, (struct decimal){(int64_t)sample.period}));
    if (UNLIKELY(sample.latency) && attr->has_latencies)
        TRY(chunk_add_sample(chunk, attr->latency_event,
                             (struct decimal){(int64_t)sample.latency}));
    return UNLIKELY(off_cpu_is_asked_for(decoder->recording))
               ? off_cpu_add_sample(decoder->recording, attr, &sample, &decoder->labels, chunk)
               : NULL;
}

static pconv_error *decode_chunk(void *context, unsigned lane, size_t number, struct chunk *chunk)
{
    struct decoder *decoder = (struct decoder *)context + lane;
    const struct recording *recording = decoder->recording;
    if (number == recording->chunks.count)
        return off_cpu_add_unsampled(recording, &decoder->labels, chunk);
    const struct sample_run *run = &recording->chunks.items[number];
    const struct stream *stream = &recording->streams.items[run->stream];
    table_clear(&decoder->readings);
    for (size_t i = 0; i < run->readings; i++) {
        uint64_t previous;
        TRY(remember_reading(decoder, &recording->earlier_readings.items[run->first_reading + i],
                             &previous));
    }
    size_t size = run->end - run->start;
    /* The lanes of a thread share one buffer, so that it takes less of the processor's cache. */
    struct text *buffer = &(decoder - lane % LANES_PER_THREAD)->buffer;
    const uint8_t *bytes;
    TRY(file_read_piece(stream->fd, stream->name, run->start, size, buffer, &bytes));
    for (struct cursor rest = cursor_over(bytes, size, recording->swap); rest.left;) {
        struct record record = {.stream = run->stream, .offset = run->end - rest.left};
        record.type = cursor_u32(&rest);
        record.misc = cursor_u16(&rest);
        record.body = cursor_split(&rest, (uint64_t)cursor_u16(&rest) - RECORD_HEADER_SIZE);
        if (UNLIKELY(rest.overrun))
            return error_new(PCONV_ERROR_INPUT, "%s: the file changed while it was read",
                             stream->name);
        if (record.type == PERF_RECORD_SAMPLE)
            TRY(decode_sample(decoder, &record, &rest, chunk));
    }
    return NULL;
}

static void move_faults(struct fault *to, struct fault *from)
{
    uint64_t count = to->count + from->count;
    if (!to->count)
        *to = *from;
    to->count = count;
    from->count = 0;
}

static pconv_error *collect_faults(void *context, unsigned lane, size_t chunk)
{
    (void)chunk;
    struct decoder *decoder = (struct decoder *)context + lane;
    move_faults(&decoder->recording->malformed, &decoder->malformed);
    move_faults(&decoder->recording->orphaned, &decoder->orphaned);
    return NULL;
}

pconv_error *decode_samples(struct recording *recording)
{
    unsigned lanes = builder_lanes(recording->builder);
    AUTO_FREE struct decoder *decoders =
        aligned_alloc(_Alignof(struct decoder), lanes * sizeof *decoders);
    TRY_ALLOC(decoders);
    for (unsigned i = 0; i < lanes; i++)
        decoders[i] = (struct decoder){.recording = recording, .stacks.recording = recording};
    struct chunk_reader reader = {.count = recording->chunks.count +
                                           (recording->waits.unsampled.count > 0),
                                  .context = decoders,
                                  .read = decode_chunk,
                                  .describe_frame = python_describe_frame,
                                  .after = collect_faults};
    pconv_error *error = builder_read_chunks(recording->builder, &reader);
    for (unsigned i = 0; i < lanes; i++) {
        free(decoders[i].buffer.data);
        free(decoders[i].labels.data);
        stack_reader_deinit(&decoders[i].stacks);
        python_reader_deinit(&decoders[i].python);
        table_deinit(&decoders[i].readings);
    }
    return error;
}
