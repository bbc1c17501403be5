/* What one output shows of a profile. */
#pragma once

#include "base/settings.h"
#include "profile/profile.h"

struct view {
    const struct profile *profile;
    const pconv_options *options;
    uint32_t main_event; /* the only one, for formats that show one; NO_ID if there is none */
};

/* What widths and collapsed numbers count. */
static inline int64_t view_value(const struct view *view, const struct sample *sample)
{
    return view->options->weight == WEIGH_SAMPLES ? sample->count : sample->weight;
}
