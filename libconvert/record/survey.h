/* What the recorder learns from the records of mappings and forks, as they come. */
#pragma once

#include "record/build_list.h"
#include "record/held_files.h"
#include "record/python/python.h"
#include "record/watched.h"

#include <linux/perf_event.h>

/* A zeroed one is empty. */
struct survey {
    struct code_pages pages;
    struct build_list builds;
    struct held_files files;
    struct watched watched;
    struct enclosures enclosures;
    struct python python;
    size_t most_frames; /* that the kernel puts in a chain */
};

/* Accepts any record. */
MUST_CHECK pconv_error *survey_note(struct survey *survey, const struct perf_event_header *record);
/* Does a little of the copying, so that the buffers are not kept waiting. */
MUST_CHECK pconv_error *survey_enclose_some(struct survey *survey);
/* Encloses all that a later conversion might not find. */
MUST_CHECK pconv_error *survey_enclose_rest(struct survey *survey);
void survey_deinit(struct survey *survey);
