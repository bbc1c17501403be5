/* Formats that are known but not read, so that a refusal can say what the file is. */
#pragma once

#include "base/text.h"

struct foreign_format {
    const char *name;   /* completes "this is" */
    const char *advice; /* how to convert or view it, or NULL */
    bool is_profile;    /* and not a report or a log, which --out-dir passes over */
    bool is_written;    /* by pconv, so an output may replace it */

    /* How it is told. Every field that is set has to fit. */
    const char *start;    /* of the file */
    const char *lines[2]; /* fnmatch patterns, each for some line near the start */
    const char *keys[2];  /* of JSON */
    bool (*fits)(const uint8_t *head, size_t size);
};

/* NULL if the head is of none. */
const struct foreign_format *foreign_format_of(const struct text *head);
