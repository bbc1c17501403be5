/* The pieces of a perf.data, in this machine's byte order. */
#pragma once

#include "base/build_id.h"
#include "base/text.h"

#include <linux/perf_event.h>

static inline void add_u32(struct text *text, uint32_t number)
{
    text_add_bytes(text, &number, sizeof number);
}

static inline void add_u64(struct text *text, uint64_t number)
{
    text_add_bytes(text, &number, sizeof number);
}

static inline void add_zeros(struct text *text, size_t count)
{
    while (count--)
        text_add_char(text, '\0');
}

static inline size_t padded_size(const char *string)
{
    return (strlen(string) + 8) & ~(size_t)7;
}

static inline void add_padded(struct text *text, const char *string)
{
    text_add(text, string);
    add_zeros(text, padded_size(string) - strlen(string));
}

static inline void add_header(struct text *text, uint32_t type, unsigned misc, size_t body_size)
{
    struct perf_event_header header = {type, (uint16_t)misc, (uint16_t)(sizeof header + body_size)};
    text_add_bytes(text, &header, sizeof header);
}

/* What follows a record's body: thread, time, CPU and event. Zeros stand for the start. */
#define TRAILER_SIZE 32
