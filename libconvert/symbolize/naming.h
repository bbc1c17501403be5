/* Turns the engine's answers about raw frames into the profile's locations. */
#pragma once

#include "base/parallel.h"
#include "symbolize/capture.h"

/* `beside` is other work that counts as one of the threads, or NULL. */
MUST_CHECK pconv_error *name_frames(struct capture *capture, const struct raw_frame *raw_frames,
                                    size_t count, struct sideline *beside);
