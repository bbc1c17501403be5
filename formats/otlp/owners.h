/* Whose a sample is, as OTLP says it: attributes, and a link to a trace. */
#pragma once

#include "formats/otlp/dictionary.h"

/* Appends those two fields of a Sample. Equal owners give equal bytes. */
MUST_CHECK pconv_error *otlp_pack_owner(struct dictionary *dictionary, const struct thread *thread,
                                        struct text *text);
