/* Changing the stacks of a finished profile, and dropping samples. Those that become equal merge.
 */
#pragma once

#include "model/profile.h"

/* A stack that is being edited, leaf first. It can only shrink. */
struct stack_edit {
    uint32_t *frames;
    uint32_t depth;
    bool is_dropped; /* with all its samples */
};

/* Either function may be NULL. */
struct rewrite {
    const void *context;
    void (*edit_stack)(const void *context, struct stack_edit *stack);
    /* May change the sample's thread and event. False drops it. */
    bool (*edit_sample)(const void *context, struct sample *sample);
};

MUST_CHECK pconv_error *profile_rewrite(struct profile *profile, const struct rewrite *rewrite);

/* `line` is NULL for a location that has no name. */
typedef bool hides_fn(const void *context, const struct location *location,
                      const struct line *line);

/*
 * Moves each frame to a location without the hidden lines. A frame of which nothing is left keeps
 * its location, and is marked in *is_hidden, an array by frame that the caller frees.
 */
MUST_CHECK pconv_error *profile_hide_lines(struct profile *profile, hides_fn *hides,
                                           const void *context, bool **is_hidden);

/* Makes one of the frames that share a location, so that the stacks of several inputs merge. */
MUST_CHECK pconv_error *profile_merge_frames(struct profile *profile);

/* Puts `replacements[frame]` in the place of each frame, and merges the stacks that become equal.
 */
MUST_CHECK pconv_error *profile_replace_frames(struct profile *profile,
                                               const uint32_t *replacements);
