/*
 * Tracks which jobs of --batch use which files, so that no answer depends on the number of threads.
 *
 * Two jobs overlap if the later one was sent before the earlier one was answered. If one of them
 * writes what the other reads, the later one waits. If both write one file, the later one is
 * refused. Time is measured as the number of bytes of jobs that had been sent.
 */
#pragma once

#include "convert/job.h"

#include <pthread.h>
#include <sys/queue.h>

struct claim;

/* One job's claims. Set the first three members, and leave the rest zeroed. */
struct claimant {
    struct claims *claims;
    uint64_t line, sent_at;
    bool uses_stream; /* so it may never end */

    VEC(struct claim *) list;
    string_list part_patterns; /* patterns for the files that --split-by may write */
    string_list searches;      /* prefixes of the paths that --diff may read */
    TAILQ_ENTRY(claimant) in_splitting, in_unanswered;
    bool has_entered, is_listed, is_decided;
    pconv_error *refusal;
};

struct claims {
    pthread_mutex_t lock;
    void *places;                  /* a tsearch tree */
    TAILQ_HEAD(, place) unclaimed; /* places that only record a past write; oldest first */
    TAILQ_HEAD(, claimant) splitting, unanswered; /* by line */
};

void claims_init(struct claims *claims);
/* Only once every claimant has left. */
void claims_deinit(struct claims *claims);

/* Jobs enter in the order of their lines. Call claimant_leave whether or not this succeeds. */
MUST_CHECK pconv_error *claimant_enter(struct claimant *claimant, pconv_job *job);
/* Returns false while the job has to wait. After that it may run, unless `refusal` is set. */
bool claimant_is_decided(struct claimant *claimant);
/* Call it just before the answer is given. The refusal is the caller's to free. */
void claimant_leave(struct claimant *claimant, bool has_succeeded, uint64_t now);
