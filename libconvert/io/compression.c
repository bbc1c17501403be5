#include "io/compression.h"

#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

struct decompressor {
    enum compression compression;
    ZSTD_DStream *zstd;
    lzma_stream xz;
    struct inflate_state gzip;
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
    struct inflate_state *state = &self->gzip;
    const uint8_t *bytes = input->src;
    if (self->whole) {
        /* Tape archivers and some uploaders pad a file with zeros. */
        while (input->pos < input->size && bytes[input->pos] == 0)
            input->pos++;
        if (input->pos == input->size)
            return 0;
        isal_inflate_init(state);
        state->crc_flag = ISAL_GZIP;
    }
    uint32_t offered = (uint32_t)MIN(input->size - input->pos, UINT32_MAX);
    state->next_in = (uint8_t *)bytes + input->pos;
    state->avail_in = offered;
    state->next_out = self->output;
    state->avail_out = sizeof self->output;
    int result = isal_inflate(state);
    if (result < 0 || result == ISAL_NEED_DICT)
        self->fault = result == ISAL_INCORRECT_CHECKSUM ? "wrong checksum" : "invalid gzip data";
    input->pos += offered - state->avail_in;
    self->whole = state->block_state == ISAL_BLOCK_FINISH;
    return sizeof self->output - state->avail_out;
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
    struct inflate_state state;
    isal_inflate_init(&state);
    state.crc_flag = ISAL_ZLIB;
    state.next_in = (uint8_t *)input;
    state.avail_in = (uint32_t)input_size;
    state.next_out = output;
    state.avail_out = (uint32_t)output_size;
    return isal_inflate(&state) == ISAL_DECOMP_OK && state.block_state == ISAL_BLOCK_FINISH &&
           state.avail_out == 0;
}
