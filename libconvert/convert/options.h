/* What batches do with options. */
#pragma once

#include "base/text.h"
#include "convert/settings.h"

/* Free *copy whether or not this succeeds. */
MUST_CHECK pconv_error *options_copy(const pconv_options *options, pconv_options **copy);
/* Returns a list to its default, and leaves any other option. */
void options_empty_list(pconv_options *options, const char *name);

/* Gets each value that is not the default, as it would be set. */
typedef pconv_error *option_fn(void *context, const char *name, const char *value);
MUST_CHECK pconv_error *options_each(const pconv_options *options, option_fn *callback,
                                     void *context);
