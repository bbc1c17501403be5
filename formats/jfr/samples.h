/* Which of a chunk's events are samples, and what they weigh. */
#pragma once

#include "formats/jfr/settings.h"
#include "formats/jfr/stacks.h"

/* A chunk counts time in ticks. */
struct jfr_clock {
    uint64_t start, start_ticks, ticks_per_second; /* the first is nanoseconds since 1970 */
};

struct sampled_type;

struct jfr_owner {
    const struct jfr_constant *thread, *class;
    uint32_t state;
    uint32_t id;
};

/* Set the first three members, with the start of `stacks`, and zero the rest. It serves one chunk.
 */
struct jfr_samples {
    const struct jfr_settings *settings;
    struct jfr_clock clock;
    struct jfr_stacks stacks;
    struct sampled_type *types; /* in the order of the chunk's types */
    TABLE(struct jfr_owner, state) owners;
    struct text text;
    uint64_t without_stack; /* how many samples had none */
};

void jfr_samples_deinit(struct jfr_samples *samples);

/* Passes over an event that is no sample. It sets the cursor's `overrun` for a malformed one. */
MUST_CHECK pconv_error *jfr_add_event(struct jfr_samples *samples, const struct jfr_type *type,
                                      struct cursor *body);
