/* Copying and listing options, which batches need to give each job its own. */
#pragma once

#include "base/text.h"
#include "convert/settings.h"

/* Free *copy whether or not this succeeds. */
MUST_CHECK pconv_error *options_copy(const pconv_options *options, pconv_options **copy);
/* Empties a list option. Does nothing for any other kind of option. */
void options_empty_list(pconv_options *options, const char *name);

/* Is called with each value that differs from the default, in the form that sets it. */
typedef pconv_error *option_fn(void *context, const char *name, const char *value);
MUST_CHECK pconv_error *options_each(const pconv_options *options, option_fn *callback,
                                     void *context);
