/*
 * Answers questions about a code map, on many threads. Every name that pconv or psym gives to an
 * address comes from here.
 *
 * The questions about each part are sorted and cut into slices, so that one walk of a function's
 * debug information serves all of its addresses. Threads answer the slices in any order, and the
 * caller gets them one at a time, in the order of its inquiries.
 */
#pragma once

#include "base/parallel.h"
#include "symbolize/code_map.h"

#define QUESTIONS_PER_SLICE 2048

struct question {
    uint64_t offset;
    uint32_t rank;  /* orders the questions that have one offset */
    uint32_t asker; /* the caller's own number for it */
};

struct inquiry {
    uint32_t part; /* or NO_ID, for which nothing gets a name */
    VEC(struct question) questions;
};

/* By offset, then by rank. The engine does this itself, and quickly if it is done already. */
MUST_CHECK pconv_error *inquiry_sort(struct inquiry *inquiry);

struct slice {
    const struct inquiry *inquiry;
    const struct symbol_source *source;
    const struct question *questions;
    size_t count;
};

struct engine_job {
    struct code_map *map;
    struct inquiry *inquiries; /* each about another part */
    size_t inquiry_count;
    unsigned threads;
    bool keeps_nameless; /* as in struct answers */
    struct feedback *feedback;

    /* To keep the answers' names, it takes a copy of their arena and zeroes this one. */
    pconv_error *(*receive)(void *context, const struct slice *slice, struct answers *answers);
    void *context;

    /* Other work that counts as one of the threads. Either may be NULL. */
    struct sideline *loading_kallsyms, *beside;
};

MUST_CHECK pconv_error *engine_run(const struct engine_job *job);
