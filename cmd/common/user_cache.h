/* The commands keep indexes in the user's cache folder, although the library by itself keeps none.
 */
#pragma once

#include "common/arguments.h"

/* Makes options whose cache-dir is $XDG_CACHE_HOME/pconv or ~/.cache/pconv, if either can be used.
 */
pconv_options *options_with_user_cache(const struct command *command);
