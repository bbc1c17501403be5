/* A pprof's samples, which are most of its bytes, put together from pieces that are encoded once.
 */
#pragma once

#include "formats/pprof/plan.h"

/* A location's id as a varint, in the first bytes. */
struct encoded_id {
    uint8_t bytes[7];
    uint8_t size;
};

struct sample_encoder {
    const struct profile *profile;
    struct encoded_id *of_frame;
    struct text labels;
    size_t *label_starts; /* thread n has labels[label_starts[n]] to labels[label_starts[n + 1]] */
};

/* Adds the labels' strings to the plan. Call the deinit whether or not this succeeds. */
MUST_CHECK pconv_error *sample_encoder_init(struct sample_encoder *encoder, struct plan *plan);
void sample_encoder_deinit(struct sample_encoder *encoder);

/* Appends the sample as a field of Profile. Event n has the columns 2n and 2n + 1. */
void sample_encoder_add(const struct sample_encoder *encoder, const struct sample *sample,
                        struct text *text);
