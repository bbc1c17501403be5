/*
 * The first pass: finds the records, unpacks compressed ones, and cuts the samples into chunks.
 * Copying the file from the kernel is most of the work, so all threads fetch pieces of it. The
 * records are then taken in order, by one thread at a time.
 */
#include "formats/perf/off_cpu.h"

#include "io/compression.h"
#include "io/file.h"
#include "io/size_limits.h"

#include <inttypes.h>

#define CHUNK_SIZE ((uint64_t)256 << 10)
#define PIECE_SIZE ((uint64_t)256 << 10)
#define LARGEST_RECORD 0x10000
/* Copies of a deep stack that hardly changes shrink a thousand times. */
#define MOST_EXPANSION 5000

struct piece {
    uint64_t start, end;
    const uint8_t *bytes;
    struct text buffer;
};

struct scanner {
    struct recording *recording;
    uint32_t number;
    struct stream stream;
    bool may_unpack;
    bool stopped;
    uint64_t next; /* where the next record starts */

    uint64_t round_start;
    struct piece *pieces; /* by lane */
    const struct piece *piece;
    struct text straddler; /* holds a record that goes on in the next piece */

    struct decompressor *decompressor;
    int unpacked;
    uint64_t unpacked_size;
};

static void scanner_deinit(struct scanner *scanner)
{
    for (unsigned i = 0; scanner->pieces && i < builder_lanes(scanner->recording->builder); i++)
        free(scanner->pieces[i].buffer.data);
    free(scanner->pieces);
    free(scanner->straddler.data);
    decompressor_destroy(scanner->decompressor);
    file_close(&scanner->unpacked);
}

static pconv_error *stop(struct scanner *scanner, uint64_t offset, const char *fault)
{
    scanner->stopped = true;
    return feedback_damage(builder_feedback(scanner->recording->builder),
                           "%s: the record at byte %" PRIu64 " %s; the samples before it are kept",
                           scanner->stream.name, offset, fault);
}

/* Gives `size` bytes, or as many as the stream still has. */
static inline pconv_error *read_bytes(struct scanner *scanner, uint64_t offset, size_t size,
                                      struct cursor *bytes)
{
    const struct stream *stream = &scanner->stream;
    cursor_set(bytes, scanner->piece->bytes + (offset - scanner->piece->start),
               (size_t)MIN(size, stream->end - offset), scanner->recording->swap);
    if (LIKELY(offset + bytes->left <= scanner->piece->end))
        return NULL;
    return file_read_piece(stream->fd, stream->name, offset, bytes->left, &scanner->straddler,
                           &bytes->at);
}

static pconv_error *spool_unpacked(void *context, const uint8_t *bytes, size_t size)
{
    struct scanner *scanner = context;
    scanner->unpacked_size += size;
    uint64_t packed_size = MAX(scanner->piece->end, scanner->next);
    TRY(check_expansion_limit(scanner->stream.name, packed_size, scanner->unpacked_size,
                              MOST_EXPANSION, "record without -z"));
    return file_write(scanner->unpacked, SPOOL_NAME, bytes, size);
}

/* All of a stream's compressed records form one zstd stream, and records straddle them. */
static pconv_error *unpack(struct scanner *scanner, struct record *record)
{
    struct cursor data = record->body;
    if (record->type == RECORD_COMPRESSED2)
        data = cursor_split(&record->body, cursor_u64(&record->body));
    if (data.overrun || !scanner->may_unpack)
        return stop(scanner, record->offset, "is a malformed compressed record");
    if (!scanner->decompressor) {
        TRY(decompressor_create(COMPRESSION_ZSTD, &scanner->decompressor));
        TRY(file_create_spool(&scanner->unpacked));
    }
    TRY(decompressor_feed(scanner->decompressor, data.at, data.left, spool_unpacked, scanner));
    if (decompressor_fault(scanner->decompressor))
        return stop(scanner, record->offset, "holds damaged compressed data");
    return NULL;
}

static pconv_error *note_readings(struct recording *recording, const struct attr *attr,
                                  const struct record *record)
{
    struct perf_sample sample;
    struct counter_reading reading;
    if (!perf_sample_parse(&sample, attr, &record->body))
        return NULL;
    while (perf_sample_next_counter(&sample, attr, &reading)) {
        if (attr->backward) {
            TRY(backward_add(&recording->backward, sample.time, &reading));
            continue;
        }
        struct latest_reading fresh = {{reading.id, reading.tid, 0}, 0};
        uint32_t at;
        TRY(table_intern(&recording->latest_readings, &fresh, &at));
        struct latest_reading *latest = &recording->latest_readings.items[at];
        if (latest->chunk != recording->chunks.count) {
            TRY(vec_push(&recording->earlier_readings, latest->reading));
            vec_last(&recording->chunks)->readings++;
        }
        *latest = (struct latest_reading){reading, recording->chunks.count};
    }
    return NULL;
}

static pconv_error *note_sample(struct recording *recording, const struct record *record)
{
    if (UNLIKELY(!recording->has_kernel_samples) &&
        (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL) {
        recording->has_kernel_samples = true;
        builder_expect_kernel(recording->builder);
    }
    uint64_t end = record->offset + RECORD_HEADER_SIZE + record->body.left;
    if (!recording->chunk_is_open || end - vec_last(&recording->chunks)->start > CHUNK_SIZE)
        TRY(vec_push(&recording->chunks,
                     (struct sample_run){record->stream, record->offset, end,
                                         recording->earlier_readings.count, 0}));
    recording->chunk_is_open = true;
    vec_last(&recording->chunks)->end = end;
    struct attr *attr = attrs_of_sample(&recording->attrs, record->body);
    if (!attr)
        return NULL;
    attr->has_samples = true;
    if (UNLIKELY(attr->sample_type & LATENCY_FIELDS) && !attr->has_latencies) {
        struct perf_sample sample;
        attr->has_latencies = perf_sample_parse(&sample, attr, &record->body) && sample.latency;
    }
    if (attr->time_at >= 0 && record->body.left >= (size_t)attr->time_at + 8) {
        uint64_t time = load_u64(record->body.at + attr->time_at, record->body.swap);
        if (time < OFF_CPU_TIME)
            origin_note_time(builder_origin(recording->builder), time);
    }
    if (UNLIKELY(off_cpu_is_asked_for(recording)))
        TRY(off_cpu_note_sample(recording, attr, record));
    return attr->sample_type & PERF_SAMPLE_READ ? note_readings(recording, attr, record) : NULL;
}

/* Bytes that follow a record without counting towards its size. */
static uint64_t payload_size(struct record record)
{
    if (record.type == RECORD_TRACING_DATA)
        return ((uint64_t)cursor_u32(&record.body) + 7) & ~(uint64_t)7;
    return record.type == RECORD_AUXTRACE ? cursor_u64(&record.body) : 0;
}

/* Some versions of perf pad a full COMPRESSED2 record to 65536 bytes, which wraps to 0. */
static size_t unwrapped_size(const struct record *record, struct cursor rest)
{
    uint64_t data_size = cursor_u64(&rest);
    bool is_full = data_size > LARGEST_RECORD - 24 && data_size <= LARGEST_RECORD - 16;
    return record->type == RECORD_COMPRESSED2 && is_full ? LARGEST_RECORD : 0;
}

/* A pipe has it after a record, where a file has it as a feature. */
static pconv_error *read_tracing_data(struct scanner *scanner, uint64_t offset, uint64_t size)
{
    bool is_needed = false;
    VEC_EACH (attr, &scanner->recording->attrs.list)
        is_needed |= attr->kind.type == PERF_TYPE_TRACEPOINT;
    if (!is_needed)
        return NULL;
    TRY(check_memory_limit(scanner->stream.name, "the description of its tracepoints", size));
    AUTO_FREE uint8_t *data = malloc(size);
    TRY_ALLOC(data);
    TRY(file_read_at(scanner->stream.fd, scanner->stream.name, offset, data, size));
    return read_feature(scanner->recording, FEATURE_TRACING_DATA, cursor_over(data, size, false),
                        offset);
}

/* Takes in the record at *offset, and moves past it. */
static pconv_error *scan_record(struct scanner *scanner, uint64_t *offset)
{
    struct recording *recording = scanner->recording;
    struct cursor rest;
    TRY(read_bytes(scanner, *offset, RECORD_HEADER_SIZE + sizeof(uint64_t), &rest));
    struct record record = {.stream = scanner->number, .offset = *offset};
    record.type = cursor_u32(&rest);
    record.misc = cursor_u16(&rest);
    size_t size = cursor_u16(&rest);
    if (UNLIKELY(!size))
        size = unwrapped_size(&record, rest);
    if (UNLIKELY(size < RECORD_HEADER_SIZE && !rest.overrun))
        return stop(scanner, *offset, "has an impossible size, so the rest cannot be found");
    if (UNLIKELY(rest.overrun || size > scanner->stream.end - *offset))
        return stop(scanner, *offset, "is cut short");
    TRY(read_bytes(scanner, *offset, size, &record.body));
    cursor_take(&record.body, RECORD_HEADER_SIZE);
    *offset += size;
    if (LIKELY(record.type == PERF_RECORD_SAMPLE))
        return note_sample(recording, &record);

    uint64_t payload = payload_size(record);
    if (payload > scanner->stream.end - *offset)
        return stop(scanner, record.offset, "is cut short");
    if (payload && record.type == RECORD_TRACING_DATA)
        TRY(read_tracing_data(scanner, *offset, payload));
    *offset += payload;
    bool is_compressed = record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED2;
    if (payload || is_compressed)
        recording->chunk_is_open = false;
    return is_compressed ? unpack(scanner, &record) : read_sideband(recording, &record);
}

/* A record's place follows from the one before, and another processor may have read the piece. */
PREFETCHER void prefetch_records(const struct piece *piece, uint64_t offset)
{
    const size_t ahead = 2048, line = 64, lines = 4;
    for (size_t i = 0; i < lines && offset + ahead + lines * line <= piece->end; i++)
        __builtin_prefetch(piece->bytes + (offset - piece->start) + ahead + i * line);
}

/* Nearly all records are samples that lie wholly in the piece, and can bypass scan_record. */
static pconv_error *scan_samples(struct scanner *scanner)
{
    const struct piece piece = *scanner->piece;
    bool swap = scanner->recording->swap;
    while (scanner->next + RECORD_HEADER_SIZE <= piece.end) {
        const uint8_t *head = piece.bytes + (scanner->next - piece.start);
        size_t size = load_u16(head + 6, swap);
        if (load_u32(head, swap) != PERF_RECORD_SAMPLE || size < RECORD_HEADER_SIZE ||
            size > piece.end - scanner->next)
            break;
        prefetch_records(&piece, scanner->next);
        struct record record = {PERF_RECORD_SAMPLE, load_u16(head + 4, swap), scanner->number,
                                scanner->next};
        cursor_set(&record.body, head + RECORD_HEADER_SIZE, size - RECORD_HEADER_SIZE, swap);
        scanner->next += size;
        TRY(note_sample(scanner->recording, &record));
    }
    return NULL;
}

static pconv_error *fetch_piece(void *context, unsigned lane, size_t number)
{
    const struct scanner *scanner = context;
    const struct stream *stream = &scanner->stream;
    struct piece *piece = &scanner->pieces[lane];
    piece->start = scanner->round_start + number * PIECE_SIZE;
    piece->end = MIN(piece->start + PIECE_SIZE, stream->end);
    return file_read_piece(stream->fd, stream->name, piece->start, piece->end - piece->start,
                           &piece->buffer, &piece->bytes);
}

static pconv_error *scan_piece(void *context, unsigned lane, size_t number)
{
    (void)number;
    struct scanner *scanner = context;
    scanner->piece = &scanner->pieces[lane];
    while (scanner->next < scanner->piece->end && !scanner->stopped) {
        TRY(scan_samples(scanner));
        if (scanner->next < scanner->piece->end)
            TRY(scan_record(scanner, &scanner->next));
    }
    return feedback_progress(builder_feedback(scanner->recording->builder), "scanning",
                             scanner->piece->end, scanner->stream.end);
}

static pconv_error *scan_stream(struct recording *recording, uint32_t number, bool may_unpack)
{
    SCOPED(scanner_deinit)
    struct scanner scanner = {
        .recording = recording,
        .number = number,
        .stream = recording->streams.items[number],
        .may_unpack = may_unpack,
        .unpacked = -1,
    };
    TRY_ALLOC(scanner.pieces = calloc(builder_lanes(recording->builder), sizeof *scanner.pieces));
    scanner.next = scanner.stream.start;
    recording->chunk_is_open = false;
    /* The first sample in the kernel takes a thread away, so the rounds are short until then. */
    for (size_t most = 1; scanner.next < scanner.stream.end && !scanner.stopped;
         most = recording->has_kernel_samples ? SIZE_MAX : 4 * most) {
        scanner.round_start = scanner.next;
        size_t left = tasks_for(scanner.stream.end - scanner.next, PIECE_SIZE);
        TRY(builder_run_tasks(recording->builder,
                              (struct parallel_job){MIN(left, most), .context = &scanner,
                                                    .work = fetch_piece, .commit = scan_piece}));
    }
    if (scanner.unpacked < 0)
        return NULL;
    int unpacked = scanner.unpacked;
    scanner.unpacked = -1;
    return recording_add_stream(recording, scanner.stream.name, " (once decompressed)", unpacked, 0,
                                scanner.unpacked_size);
}

pconv_error *scan_streams(struct recording *recording)
{
    size_t stored = recording->streams.count;
    for (uint32_t number = 0; number < recording->streams.count; number++)
        TRY(scan_stream(recording, number, number < stored));
    return backward_link(&recording->backward);
}
