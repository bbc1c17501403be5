/*
 * HotSpot writes its perf map at one moment, and by then may have freed code and put other methods
 * in its place. A sample in code that the map does not list shows that the code cache looked
 * different there at that time. Since neighbours are freed together, the names close by are
 * withheld from the frames that were seen no later. docs/identity.md has the measurements.
 */
#pragma once

#include "symbolize/capture.h"

bool snapshot_map_is(const struct capture *capture, const struct jit_source *source);

/* Adds an amendment for each frame that loses its name. It needs the stacks as recorded. */
MUST_CHECK pconv_error *snapshot_map_withhold(struct capture *capture);
