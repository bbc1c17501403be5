#pragma once

#include "profile/profile.h"

/* Counts how often the samples use each location, and each module's named and unnamed frames. */
MUST_CHECK pconv_error *profile_tally(struct profile *profile, unsigned threads);

/* Why frames of the module, which may be NULL, have no name. */
static inline const char *module_reason(const struct profile *profile, const struct module *module)
{
    if (!module)
        return "outside every known mapping";
    return module->reason ? profile_text(profile, module->reason)
                          : "no symbol covers these addresses";
}
