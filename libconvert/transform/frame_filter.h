/* pprof's filters of frames and stacks. */
#pragma once

#include "base/settings.h"
#include "model/profile.h"

#include <regex.h>

/* A POSIX extended expression, which may also use \d, (?:...) and a leading (?i). A zeroed one is
 * unset. */
struct pattern {
    regex_t compiled;
    bool is_set;
    bool lacks_memory; /* so some text that matches may have been said not to */
};

/* A NULL text leaves it unset. */
MUST_CHECK pconv_error *pattern_compile(struct pattern *pattern, const char *text);
void pattern_deinit(struct pattern *pattern);
pconv_error *pattern_check(const char *text);

bool pattern_matches(struct pattern *pattern, const char *text);

static inline bool filters_are_asked_for(const pconv_options *options)
{
    return options->focus || options->ignore || options->hide || options->show;
}

/* As in pprof, a sample of which no frame is left is dropped. */
MUST_CHECK pconv_error *profile_filter(struct profile *profile, const pconv_options *options);
