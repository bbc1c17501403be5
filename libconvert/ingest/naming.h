#pragma once

#include "ingest/builder.h"

/* Gives each raw frame its location in the profile. Each distinct place is looked up once. */
MUST_CHECK pconv_error *name_frames(pconv_builder *builder);
