/* The samples of one ProfilesData message. */
#pragma once

#include "formats/otlp/entries.h"

/* Set the start of `entries`, and zero the rest. */
struct otlp_samples {
    struct otlp_entries entries;
    bool has_old_numbers; /* of a Sample's fields, as before version 1.10 */
    uint64_t skipped;     /* how many were malformed, or refer to something that is missing */
};

/* Takes a ResourceProfiles message. The entries must be loaded. */
MUST_CHECK pconv_error *otlp_add_resource(struct otlp_samples *samples, struct cursor resource);
