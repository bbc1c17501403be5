#include "io/sink.h"

#include "base/parallel.h"
#include "io/file.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <sys/ioctl.h>
#include <zstd.h>
#include <zstd_errors.h>

/* Deflate's counters are 32 bits wide. */
#define LARGEST_DEFLATE ((size_t)64 << 20)

/*
 * When its first input is long, ISA-L's x86 code hashes the address of its own state, which
 * sometimes changes the output. Starting with a few bytes avoids that code, so the output is the
 * same on every run.
 */
#define FIRST_DEFLATE 8

struct deflater {
    struct isal_zstream stream;
    uint8_t level_buffer[ISAL_DEF_LVL1_DEFAULT];
};

struct lane {
    struct text plain, packed;
    struct deflater *deflater;
} __attribute__((aligned(64)));

struct pconv_sink {
    const struct output *output;
    struct feedback *feedback;
    enum compression compression;
    void *format_context;
    struct text written; /* bytes from pconv_sink_write that are not written yet */
    ZSTD_CStream *zstd;
    bool started;
    uint32_t gzip_checksum;
    uint64_t size;

    size_t pieces;
    render_fn *render;
    const void *context;
    unsigned threads;
    struct lane lanes[];
};

pconv_error *sink_create(const struct output *output, enum compression compression,
                         unsigned threads, struct feedback *feedback, void *format_context,
                         pconv_sink **sink)
{
    size_t size = sizeof(pconv_sink) + parallel_lanes(threads) * sizeof(struct lane);
    pconv_sink *made = aligned_alloc(_Alignof(pconv_sink), size);
    TRY_ALLOC(made);
    memset(made, 0, size);
    made->output = output;
    made->feedback = feedback;
    made->compression = compression;
    made->threads = threads;
    made->format_context = format_context;
    if (compression == COMPRESSION_ZSTD && !(made->zstd = ZSTD_createCStream())) {
        free(made);
        return error_no_memory();
    }
    if (made->zstd)
        ZSTD_CCtx_setParameter(made->zstd, ZSTD_c_checksumFlag, 1);
    *sink = made;
    return NULL;
}

void sink_destroy(pconv_sink *sink)
{
    if (!sink)
        return;
    for (unsigned i = 0; i < parallel_lanes(sink->threads); i++) {
        free(sink->lanes[i].plain.data);
        free(sink->lanes[i].packed.data);
        free(sink->lanes[i].deflater);
    }
    free(sink->written.data);
    ZSTD_freeCStream(sink->zstd);
    free(sink);
}

static pconv_error *put(pconv_sink *sink, const void *bytes, size_t size)
{
    return output_write(sink->output, bytes, size);
}

/* Makes byte-aligned deflate blocks with no history, which can follow any others. */
static pconv_error *deflate_piece(struct lane *lane, const struct text *plain)
{
    lane->packed.size = 0;
    if (!lane->deflater)
        TRY_ALLOC(lane->deflater = calloc(1, sizeof *lane->deflater));
    struct isal_zstream *stream = &lane->deflater->stream;
    isal_deflate_init(stream);
    stream->level = 1;
    stream->level_buf = lane->deflater->level_buffer;
    stream->level_buf_size = sizeof lane->deflater->level_buffer;
    for (size_t done = 0, size; done < plain->size; done += size) {
        size = MIN(plain->size - done, done ? LARGEST_DEFLATE : FIRST_DEFLATE);
        size_t bound = size + size / 8 + 1024;
        stream->flush = SYNC_FLUSH;
        stream->next_in = (uint8_t *)plain->data + done;
        stream->avail_in = (uint32_t)size;
        do {
            TRY_ALLOC(stream->next_out = (uint8_t *)text_room(&lane->packed, bound));
            stream->avail_out = (uint32_t)bound;
            int result = isal_deflate(stream);
            if (result != COMP_OK)
                return error_new(PCONV_ERROR_SYSTEM, "gzip compression failed with code %d",
                                 result);
            lane->packed.size += bound - stream->avail_out;
        } while (stream->avail_in || !stream->avail_out);
    }
    return NULL;
}

static pconv_error *start_gzip(pconv_sink *sink)
{
    static const uint8_t header[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3};
    bool started = sink->started;
    sink->started = true;
    return started ? NULL : put(sink, header, sizeof header);
}

static pconv_error *put_zstd(pconv_sink *sink, struct text *packed, const struct text *plain,
                             ZSTD_EndDirective directive)
{
    ZSTD_inBuffer input = {plain->data, plain->size, 0};
    size_t pending;
    packed->size = 0;
    do {
        ZSTD_outBuffer output = {text_room(packed, ZSTD_CStreamOutSize()), ZSTD_CStreamOutSize(),
                                 0};
        TRY_ALLOC(output.dst);
        pending = ZSTD_compressStream2(sink->zstd, &output, &input, directive);
        TRY_ALLOC(ZSTD_getErrorCode(pending) != ZSTD_error_memory_allocation);
        if (ZSTD_isError(pending))
            return error_new(PCONV_ERROR_SYSTEM, "zstd compression failed: %s",
                             ZSTD_getErrorName(pending));
        TRY(put(sink, output.dst, output.pos));
    } while (directive == ZSTD_e_end ? pending != 0 : input.pos < input.size);
    return NULL;
}

static pconv_error *prepare_piece(pconv_sink *sink, struct lane *lane, const struct text *plain)
{
    TRY(text_error(plain));
    return sink->compression == COMPRESSION_GZIP ? deflate_piece(lane, plain) : NULL;
}

static pconv_error *put_piece(pconv_sink *sink, struct lane *lane, const struct text *plain)
{
    if (!plain->size)
        return NULL;
    sink->size += plain->size;
    if (sink->compression == COMPRESSION_NONE)
        return put(sink, plain->data, plain->size);
    if (sink->compression == COMPRESSION_ZSTD)
        return put_zstd(sink, &lane->packed, plain, ZSTD_e_continue);
    TRY(start_gzip(sink));
    sink->gzip_checksum = crc32_gzip_refl(sink->gzip_checksum, (uint8_t *)plain->data, plain->size);
    return put(sink, lane->packed.data, lane->packed.size);
}

static pconv_error *render_piece(void *context, unsigned lane_number, size_t piece)
{
    pconv_sink *sink = context;
    struct lane *lane = &sink->lanes[lane_number];
    lane->plain.size = 0;
    TRY(sink->render(sink->context, piece, &lane->plain));
    return prepare_piece(sink, lane, &lane->plain);
}

static pconv_error *commit_piece(void *context, unsigned lane_number, size_t piece)
{
    pconv_sink *sink = context;
    TRY(put_piece(sink, &sink->lanes[lane_number], &sink->lanes[lane_number].plain));
    return feedback_progress(sink->feedback, "writing", piece + 1, sink->pieces);
}

pconv_error *sink_render(pconv_sink *sink, size_t pieces, render_fn *render, const void *context)
{
    sink->pieces = pieces;
    sink->render = render;
    sink->context = context;
    return parallel_run(
        &(struct parallel_job){pieces, sink->threads, sink, render_piece, commit_piece});
}

pconv_error *sink_drain(pconv_sink *sink, struct text *text)
{
    TRY(prepare_piece(sink, &sink->lanes[0], text));
    TRY(put_piece(sink, &sink->lanes[0], text));
    text->size = 0;
    return feedback_progress(sink->feedback, "writing", 0, 0);
}

pconv_error *pconv_sink_write(pconv_sink *sink, const void *bytes, size_t size)
{
    text_add_bytes(&sink->written, bytes, size);
    return sink_drain_if_full(sink, &sink->written);
}

void *pconv_sink_context(const pconv_sink *sink)
{
    return sink->format_context;
}

uint64_t sink_size(const pconv_sink *sink)
{
    return sink->size;
}

struct terminal sink_terminal(const pconv_sink *sink)
{
    struct winsize size;
    if (sink->output->fd < 0 || ioctl(sink->output->fd, TIOCGWINSZ, &size) != 0)
        return (struct terminal){0};
    const char *refusal = getenv("NO_COLOR"), *kind = getenv("TERM");
    return (struct terminal){.columns = size.ws_col ? size.ws_col : 80,
                             .has_color =
                                 !(refusal && *refusal) && kind && !same_text(kind, "dumb")};
}

pconv_error *sink_finish(pconv_sink *sink)
{
    TRY(sink_drain(sink, &sink->written));
    if (sink->compression == COMPRESSION_ZSTD)
        return put_zstd(sink, &sink->lanes[0].packed, &(struct text){0}, ZSTD_e_end);
    if (sink->compression != COMPRESSION_GZIP)
        return NULL;
    uint8_t trailer[10] = {0x03, 0x00}; /* an empty final block */
    for (int i = 0; i < 4; i++) {
        trailer[2 + i] = (uint8_t)(sink->gzip_checksum >> 8 * i);
        trailer[6 + i] = (uint8_t)((uint32_t)sink->size >> 8 * i);
    }
    TRY(start_gzip(sink));
    return put(sink, trailer, sizeof trailer);
}
