#pragma once

#include "views/view.h"

/*
 * Counts how often the samples use each location, and each module's named and unnamed frames. With
 * a view, which may be NULL, it also sums the weight that ends in each location.
 */
MUST_CHECK pconv_error *profile_tally(struct profile *profile, const pconv_profile *view,
                                      unsigned threads);

/* False also where the name only says that it is not known, or lists several that are possible. */
bool location_is_named(const struct profile *profile, const struct location *location);

/* Why frames of the module, which may be NULL, have no name. */
static inline const char *module_reason(const struct profile *profile, const struct module *module)
{
    if (!module)
        return gap_reason_words(REASON_UNMAPPED, NULL);
    if (module->reason)
        return gap_reason_words(module->reason, profile_text(profile, module->detail));
    return gap_reason_words(module->is_ambiguous ? REASON_AMBIGUOUS : REASON_NOT_COVERED, NULL);
}
