/*
 * Which jobs of --batch use which files. Two jobs overlap if the later was sent before the earlier
 * was answered. Then the later waits for the earlier where one writes what the other reads, and is
 * refused where it would replace the other's output. So no answer depends on the number of threads.
 *
 * Moments are told by how many bytes of jobs had been sent.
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
    string_list part_patterns; /* the places that --split-by may come to write */
    string_list searches;      /* how the paths start that --diff may take in */
    TAILQ_ENTRY(claimant) in_splitting, in_unanswered;
    bool has_entered, is_listed, is_decided;
    pconv_error *refusal;
};

struct claims {
    pthread_mutex_t lock;
    void *places;                  /* a tsearch tree */
    TAILQ_HEAD(, place) unclaimed; /* kept for what was written there; oldest first */
    TAILQ_HEAD(, claimant) splitting, unanswered; /* by line */
};

void claims_init(struct claims *claims);
/* Only once every claimant has left. */
void claims_deinit(struct claims *claims);

/* Jobs enter in the order of their lines. Call claimant_leave whether or not this succeeds. */
MUST_CHECK pconv_error *claimant_enter(struct claimant *claimant, pconv_job *job);
/* False while it has to wait. After that it may run, unless it has a refusal. */
bool claimant_is_decided(struct claimant *claimant);
/* Call it just before the answer is given. The refusal is the caller's to free. */
void claimant_leave(struct claimant *claimant, bool has_succeeded, uint64_t now);
