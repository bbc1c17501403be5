#pragma once

#include "ingest/builder.h"

/* Says how to record a runtime whose functions are missing. The frames must have their names. */
MUST_CHECK pconv_error *give_hints(struct builder *builder);
