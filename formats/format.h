/* What a format is to the rest of the library. registry.c lists them. */
#pragma once

#include "base/input.h"
#include "base/sink.h"
#include "ingest/builder.h"
#include "profile/view.h"

struct format_suffix {
    const char *text;
    enum compression compression; /* that the ending implies by itself */
};

struct format {
    const char *name;
    const char *description;

    /* Both NULL for a format that is only written. `head` is the start of the input. */
    bool (*recognize)(const uint8_t *head, size_t size);
    pconv_error *(*read)(struct builder *builder, const struct input *input);

    /* NULL for a format that is only read. */
    pconv_error *(*write)(const struct view *view, struct sink *sink);
    struct format_suffix suffixes[3];
    enum compression compression; /* where the output's name does not say */
    bool is_binary;
    bool needs_timeline;
    bool shows_one_event;
};

/* NULL past the last. */
const struct format *format_at(size_t index);

/* NULL if there is none. */
const struct format *format_named(const char *name);
