/*
 * The line that starts a sample in perf script's text. Each field may be missing:
 *
 *     COMM PID/TID [CPU] MISC DATE TIME_OF_DAY TIME: PERIOD EVENT: ADDRESS SYMBOL (MODULE)
 */
#pragma once

#include "ingest/reader.h"
#include "io/lines.h"

#define LONGEST_COMM 15

struct span {
    const char *text;
    size_t length;
};

struct heading {
    struct occasion occasion;
    struct span comm, event;
    int64_t period;    /* -1 if there is none */
    struct span frame; /* of a sample without a callchain */
    bool is_certain;   /* it has a time or an event, which no other kind of line does */
    bool is_other_record;
};

/* False if the line cannot be one. */
bool heading_parse(const struct line_span *line, struct heading *heading);

/* Whether the text starts with an address, after blanks. */
bool starts_with_address(const char *text, size_t length);
