/*
 * Repairs the stacks that the kernel found by following frame pointers. These are called chains.
 *
 * The kernel's walk assumes that every function keeps a frame record: its caller's frame pointer,
 * stored next to the return address. Where one does not, the walk either skips that function's
 * caller, or leaves the stack and reports whatever words it meets. The binaries show which has
 * happened. So each distinct stack is checked once, after the last sample. A skipped caller is put
 * back or marked as a gap, and a chain that turns into garbage is cut.
 *
 * A joined stack was unwound from a copy at first, and goes on as a chain. A mark says where, until
 * chains_prepare takes it out, and only the frames after it are checked.
 */
#pragma once

#include "base/vec.h"

#define JOIN_MARK "[chain]"

struct capture;
struct raw_frame;
struct chain_outcome;

/* A zeroed struct says that the input has no such stacks. */
struct chains {
    /* The reader fills in these five. */
    bool are_recorded, are_joined;
    uint32_t join_mark;
    bool have_link_register;    /* samples include it, so a leaf's caller is never skipped */
    VEC(uint32_t) other_events; /* whose stacks were found in another way, or not at all */

    uint32_t gap_mark;
    struct chain_outcome *outcomes; /* by stack, from the input's first */
    /* The callers that were put back. They have the numbers that follow the profile's last frame.
     */
    VEC(struct raw_frame) inferred;
};

/* Also cuts the stacks that were unwound with the rules of a file that has since been refused. */
MUST_CHECK pconv_error *chains_prepare(struct capture *capture);

/* Naming and repairing share the sources, so those are opened before either begins. */
MUST_CHECK pconv_error *chains_open_sources(struct capture *capture);

/* Names the callers that were put back, and counts the stacks that are not whole. */
MUST_CHECK pconv_error *chains_finish(struct capture *capture);

static inline void chains_deinit(struct chains *chains)
{
    free(chains->other_events.items);
    free(chains->outcomes);
    free(chains->inferred.items);
}
