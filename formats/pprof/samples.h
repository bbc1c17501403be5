/* A pprof's samples, which are most of its bytes, put together from pieces that are encoded once.
 */
#pragma once

#include "formats/pprof/plan.h"

enum {
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABELS = 3,
};

/* A location's id as a varint, in the first bytes. */
struct encoded_id {
    uint8_t bytes[7];
    uint8_t size;
};

struct sample_encoder {
    const struct profile *profile;
    const struct plan *plan;
    /* Samples that differ only in their event are written as one. NULL if there is one event. */
    uint32_t *next_in_row; /* 0 after the last */
    bool *is_in_earlier_row;
    struct encoded_id *of_frame;
    struct text labels;
    /* Thread n has labels[label_starts[n]] to labels[label_starts[n + 1]]. The base's label comes
     * after the last. */
    size_t *label_starts;
};

/* Adds the labels' strings to the plan. Call the deinit whether or not this succeeds. */
MUST_CHECK pconv_error *sample_encoder_init(struct sample_encoder *encoder, struct plan *plan);
void sample_encoder_deinit(struct sample_encoder *encoder);

/* Appends the sample as a field of Profile. */
void sample_encoder_add(const struct sample_encoder *encoder, const struct sample *sample,
                        struct text *text);
