/*
 * Finds the routine of each location: where its function's code starts and ends. Symbols say that
 * for named code, and call-frame information says it even for stripped code.
 */
#pragma once

#include "symbolize/capture.h"

/* Call it once the frames are named. Named ones get a routine only if the job shows code. */
MUST_CHECK pconv_error *routines_find(struct capture *capture);

/*
 * A pprof does not say where its unnamed functions start. This gives its locations the routines
 * that a recording of the same build has found, so that the two merge and compare.
 */
MUST_CHECK pconv_error *routines_share(struct profile *profile);

/* For one place. *extent has the size 0 if nothing says where its function lies. */
MUST_CHECK pconv_error *routines_find_extent(struct code_map *map, struct position position,
                                             struct extent *extent);
