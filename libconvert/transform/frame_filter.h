/* pprof's filters of frames and stacks. */
#pragma once

#include "model/profile.h"
#include "transform/options.h"

static inline bool filters_are_asked_for(const struct filter_options *options)
{
    return options->focus || options->ignore || options->hide || options->show;
}

/* As in pprof, a sample of which no frame is left is dropped. */
MUST_CHECK pconv_error *profile_filter(struct profile *profile,
                                       const struct filter_options *options);
