/* What one output shows of a profile. */
#pragma once

#include "model/machine_code.h"
#include "model/profile.h"
#include "views/options.h"

#include <libconvert/profile.h>

struct pconv_profile {
    const struct profile *profile;
    const struct render_options *options;
    uint32_t main_event; /* the only one, for formats that show one; NO_ID if there is none */
    uint32_t base_event; /* what that is compared with, at the same scale; or NO_ID */
    const struct comparison *comparison; /* NULL unless there is a base */
    unsigned threads;                    /* that an emitter may use */
    const struct code_reader *code;
};

/* A trait of built-in formats, beside those of plugin.h. Their locations all get their routines. */
#define FORMAT_SHOWS_CODE (1U << 30)
/* Another. The file repeats the frames of each sample, and its viewer has to hold all of it. */
#define FORMAT_REPEATS_STACKS (1U << 29)

static inline const struct event *view_event(const pconv_profile *view)
{
    return &view->profile->events.items[view->main_event];
}

static inline bool view_shows(const pconv_profile *view, const struct sample *sample)
{
    return sample->event == view->main_event || sample->event == view->base_event;
}

static inline bool view_counts_samples(const pconv_profile *view)
{
    return view->options->weight == WEIGH_SAMPLES && !view_event(view)->lacks_counts;
}

/* The number that an output shows for a sample. It is in view_unit, with view_scale decimals. */
static inline int64_t view_value(const pconv_profile *view, const struct sample *sample)
{
    return view_counts_samples(view) ? sample->count : sample->weight;
}

static inline unsigned view_scale(const pconv_profile *view)
{
    return view->main_event == NO_ID || view_counts_samples(view) ? 0 : view_event(view)->scale;
}

static inline const char *view_unit(const pconv_profile *view)
{
    return view->main_event == NO_ID || view_counts_samples(view)
               ? "count"
               : profile_text(view->profile, view_event(view)->unit);
}
