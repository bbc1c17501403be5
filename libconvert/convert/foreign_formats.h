/* Formats that are known but not read, so that a refusal can say what the file is. */
#pragma once

#include "base/text.h"

struct foreign_format {
    const char *name;   /* completes "this is" */
    const char *advice; /* how to convert or view it, or NULL */
    bool is_profile;    /* false for a report or a log, which --out-dir skips */

    /* How to recognize it. Every member that is set has to match. */
    const char *start;    /* the file's first bytes */
    const char *lines[2]; /* fnmatch patterns, each for some line near the start */
    const char *keys[2];  /* of JSON */
    bool (*fits)(const uint8_t *head, size_t size);
};

/* Returns NULL if the head matches none of them. */
const struct foreign_format *foreign_format_of(const struct text *head);
