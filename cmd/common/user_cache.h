/* The commands keep indexes in the user's cache folder, although the library by itself keeps none.
 */
#pragma once

#include "common/arguments.h"

/* Gives $XDG_CACHE_HOME or ~/.cache. False if neither can be used. */
bool user_cache_home(char *path, size_t size);

/* Makes options whose cache-dir is the folder pconv in that one, if there is one. */
pconv_options *options_with_user_cache(const struct command *command);
