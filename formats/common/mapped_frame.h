/* A location as pprof and OTLP have it: an address, perhaps a mapping, and perhaps lines. */
#pragma once

#include "ingest/reader.h"

struct mapped_frame {
    uint64_t address;            /* it already points into its call */
    const char *path, *build_id; /* "" without a mapping */
    uint64_t start, limit, file_offset;
    enum frame_kind kind;
    bool was_symbolized; /* its writer looked for names, so only more symbols can give one */
};

/* The kind of code that has this path and address, for an input that does not say. */
enum frame_kind mapped_frame_kind(const char *path, uint64_t address);

MUST_CHECK pconv_error *mapped_frame_add(pconv_builder *builder, const struct mapped_frame *mapped,
                                         const struct line_spec *lines, size_t count,
                                         uint32_t *frame);
