#pragma once

#include "ingest/builder.h"

/*
 * Gives the raw frames from `first` on their locations in the profile. Each distinct place is
 * looked up once. `beside` is other work that counts as one of the threads, or NULL.
 */
MUST_CHECK pconv_error *name_frames(pconv_builder *builder, size_t first, struct sideline *beside);
