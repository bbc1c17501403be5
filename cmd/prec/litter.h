/* Removes the files that runtimes wrote because of the setup, once the recording encloses them. */
#pragma once

#include "prec/setup.h"

/* perf reads its maps only from /tmp, so they can stay for a perf.data that the user keeps. */
void litter_remove(const struct setup *setup, pconv_recorder *recorder, bool keeps_perf_maps);
