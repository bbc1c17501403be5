/* Decompression of gzip, zstd and xz streams, and of blocks whose size is known. */
#pragma once

#include "base/error.h"

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_ZLIB,
    COMPRESSION_ZSTD,
    COMPRESSION_XZ,
};

/* Recognizes gzip, zstd and xz by their first four bytes. */
enum compression compression_detect(const uint8_t *head, size_t size);

/* Takes a stream in pieces of any size. Members or frames may follow each other. */
struct decompressor;

typedef pconv_error *bytes_fn(void *context, const uint8_t *bytes, size_t size);

MUST_CHECK pconv_error *decompressor_create(enum compression compression,
                                            struct decompressor **decompressor);
void decompressor_destroy(struct decompressor *decompressor);

/*
 * Decompresses the bytes and hands the result to `deliver`. Bad data does not return an error. It
 * stops the stream, and decompressor_fault says why.
 */
MUST_CHECK pconv_error *decompressor_feed(struct decompressor *decompressor, const uint8_t *bytes,
                                          size_t size, bytes_fn *deliver, void *context);

/* What was wrong with the data, or NULL. */
const char *decompressor_fault(const struct decompressor *decompressor);

/* Whether the data so far ends at the end of a gzip member, or of a zstd or xz frame. */
bool decompressor_is_whole(const struct decompressor *decompressor);

/* Unpacks zlib or zstd data. Returns whether it filled the output exactly. */
bool decompress_block(enum compression compression, const void *input, size_t input_size,
                      void *output, size_t output_size);
