/* From what a user wants sampled to the events' attrs. */
#pragma once

#include "events/attach.h"

#include <libconvert/recorder.h>

/* Fills in the attachment's events, and opens them. */
MUST_CHECK pconv_error *sampling_open(const pconv_sampling *sampling,
                                      struct attachment *attachment);
