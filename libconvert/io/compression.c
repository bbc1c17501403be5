#include "io/compression.h"

#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

/*
 * An inflater unpacks gzip or zlib data. ISA-L's is the fastest, but on AArch64 its releases before
 * 2.32 reject valid data with a wrong checksum: when the output buffer fills just before the end of
 * a block, they take that block for the last one. So zlib does the job there. Both libraries name
 * their buffer fields alike. Define INFLATE_WITH_ZLIB to try zlib on another processor.
 */
#if defined(__aarch64__) || defined(INFLATE_WITH_ZLIB)
#include <zlib.h>

struct inflater {
    z_stream stream;
    /* zlib needs about 40 KiB. Taking them from here cannot fail, and leaves nothing to free. */
    max_align_t memory[(64 << 10) / sizeof(max_align_t)];
    size_t used;
};

static void *inflater_allocate(void *context, unsigned count, unsigned size)
{
    struct inflater *self = context;
    size_t first = self->used;
    self->used += (size_t)count * size / sizeof *self->memory + 1;
    return self->used <= COUNT_OF(self->memory) ? self->memory + first : NULL;
}

static void inflater_release(void *context, void *block)
{
    (void)context, (void)block;
}

static void inflater_start(struct inflater *self, enum compression compression)
{
    const int expect_gzip_header = 16;
    self->used = 0;
    self->stream =
        (z_stream){.zalloc = inflater_allocate, .zfree = inflater_release, .opaque = self};
    inflateInit2(&self->stream,
                 MAX_WBITS + (compression == COMPRESSION_GZIP ? expect_gzip_header : 0));
}

/* Returns what is wrong with the data, or NULL. */
static const char *inflater_run(struct inflater *self, bool *is_finished)
{
    int result = inflate(&self->stream, Z_NO_FLUSH);
    *is_finished = result == Z_STREAM_END;
    if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR)
        return NULL;
    bool is_checksum = self->stream.msg && strstr(self->stream.msg, "data check");
    return is_checksum ? "wrong checksum" : "invalid gzip data";
}
#else
#include <isa-l/igzip_lib.h>

struct inflater {
    struct inflate_state stream;
};

static void inflater_start(struct inflater *self, enum compression compression)
{
    isal_inflate_init(&self->stream);
    self->stream.crc_flag = compression == COMPRESSION_GZIP ? ISAL_GZIP : ISAL_ZLIB;
}

static const char *inflater_run(struct inflater *self, bool *is_finished)
{
    int result = isal_inflate(&self->stream);
    *is_finished = self->stream.block_state == ISAL_BLOCK_FINISH;
    if (result >= 0 && result != ISAL_NEED_DICT)
        return NULL;
    return result == ISAL_INCORRECT_CHECKSUM ? "wrong checksum" : "invalid gzip data";
}
#endif

static void inflater_set_buffers(struct inflater *self, const void *input, uint32_t input_size,
                                 void *output, uint32_t output_size)
{
    self->stream.next_in = (uint8_t *)input;
    self->stream.avail_in = input_size;
    self->stream.next_out = output;
    self->stream.avail_out = output_size;
}

struct decompressor {
    enum compression compression;
    ZSTD_DStream *zstd;
    lzma_stream xz;
    struct inflater gzip;
    const char *fault;
    bool whole, lacks_memory;
    uint8_t output[256 << 10];
};

enum compression compression_detect(const uint8_t *head, size_t size)
{
    if (size >= 3 && memcmp(head, "\x1f\x8b\x08", 3) == 0)
        return COMPRESSION_GZIP;
    if (size >= 4 && memcmp(head,
                            "\xfd"
                            "7zX",
                            4) == 0)
        return COMPRESSION_XZ;
    bool skippable = size >= 4 && head[0] >> 4 == 5 && memcmp(head + 1, "\x2a\x4d\x18", 3) == 0;
    if (skippable || (size >= 4 && memcmp(head, "\x28\xb5\x2f\xfd", 4) == 0))
        return COMPRESSION_ZSTD;
    return COMPRESSION_NONE;
}

pconv_error *decompressor_create(enum compression compression, struct decompressor **decompressor)
{
    struct decompressor *made = calloc(1, sizeof *made);
    TRY_ALLOC(made);
    made->whole = true;
    made->compression = compression;
    if (compression == COMPRESSION_ZSTD && !(made->zstd = ZSTD_createDStream())) {
        free(made);
        return error_no_memory();
    }
    *decompressor = made;
    return NULL;
}

void decompressor_destroy(struct decompressor *decompressor)
{
    if (!decompressor)
        return;
    ZSTD_freeDStream(decompressor->zstd);
    lzma_end(&decompressor->xz);
    free(decompressor);
}

/* Each step consumes some input and returns the size of its output. */
static size_t step_zstd(struct decompressor *self, ZSTD_inBuffer *input)
{
    ZSTD_outBuffer output = {self->output, sizeof self->output, 0};
    size_t before = input->pos, result = ZSTD_decompressStream(self->zstd, &output, input);
    self->lacks_memory = ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation;
    if (ZSTD_isError(result))
        self->fault = ZSTD_getErrorName(result);
    else if (output.pos || input->pos != before)
        self->whole = result == 0;
    return output.pos;
}

static size_t step_xz(struct decompressor *self, ZSTD_inBuffer *input)
{
    const uint64_t most_memory = UINT64_C(256) << 20;
    lzma_stream *stream = &self->xz;
    if (self->whole && input->pos == input->size)
        return 0;
    lzma_ret result = self->whole ? lzma_stream_decoder(stream, most_memory, 0) : LZMA_OK;
    stream->next_in = (const uint8_t *)input->src + input->pos;
    stream->avail_in = input->size - input->pos;
    stream->next_out = self->output;
    stream->avail_out = sizeof self->output;
    if (result == LZMA_OK)
        result = lzma_code(stream, LZMA_RUN);
    if (result != LZMA_OK && result != LZMA_STREAM_END && result != LZMA_BUF_ERROR)
        self->fault = result == LZMA_MEMLIMIT_ERROR ? "it needs more than the limit of 256 MiB"
                                                    : "invalid xz data";
    self->lacks_memory = result == LZMA_MEM_ERROR;
    input->pos = input->size - stream->avail_in;
    self->whole = result == LZMA_STREAM_END;
    return sizeof self->output - stream->avail_out;
}

static size_t step_gzip(struct decompressor *self, ZSTD_inBuffer *input)
{
    const uint8_t *bytes = input->src;
    if (self->whole) {
        /* Tape archivers and some uploaders pad a file with zeros. */
        while (input->pos < input->size && bytes[input->pos] == 0)
            input->pos++;
        if (input->pos == input->size)
            return 0;
        inflater_start(&self->gzip, COMPRESSION_GZIP);
    }
    uint32_t offered = (uint32_t)MIN(input->size - input->pos, UINT32_MAX);
    inflater_set_buffers(&self->gzip, bytes + input->pos, offered, self->output,
                         sizeof self->output);
    self->fault = inflater_run(&self->gzip, &self->whole);
    input->pos += offered - self->gzip.stream.avail_in;
    return sizeof self->output - self->gzip.stream.avail_out;
}

pconv_error *decompressor_feed(struct decompressor *decompressor, const uint8_t *bytes, size_t size,
                               bytes_fn *deliver, void *context)
{
    ZSTD_inBuffer input = {bytes, size, 0};
    bool more = size > 0;
    while (more && !decompressor->fault) {
        size_t made =
            (decompressor->zstd                            ? step_zstd
             : decompressor->compression == COMPRESSION_XZ ? step_xz
                                                           : step_gzip)(decompressor, &input);
        TRY_ALLOC(!decompressor->lacks_memory);
        if (made)
            TRY(deliver(context, decompressor->output, made));
        more = input.pos < input.size || made == sizeof decompressor->output;
    }
    return NULL;
}

const char *decompressor_fault(const struct decompressor *decompressor)
{
    return decompressor->fault;
}

bool decompressor_is_whole(const struct decompressor *decompressor)
{
    return decompressor->whole;
}

bool decompress_block(enum compression compression, const void *input, size_t input_size,
                      void *output, size_t output_size)
{
    if (compression == COMPRESSION_ZSTD)
        return ZSTD_decompress(output, output_size, input, input_size) == output_size;
    if (input_size > UINT32_MAX || output_size > UINT32_MAX)
        return false;
    struct inflater inflater;
    bool is_finished;
    inflater_start(&inflater, COMPRESSION_ZLIB);
    inflater_set_buffers(&inflater, input, (uint32_t)input_size, output, (uint32_t)output_size);
    return !inflater_run(&inflater, &is_finished) && is_finished && !inflater.stream.avail_out;
}
