/* Edits the stacks and samples of a finished profile, and merges those that become equal. */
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
 * Removes the hidden lines from each frame's location. A frame that would lose all of its lines is
 * left as it is, and is marked in *is_hidden, an array by frame that the caller frees.
 */
MUST_CHECK pconv_error *profile_hide_lines(struct profile *profile, hides_fn *hides,
                                           const void *context, bool **is_hidden);

/* Merges the frames that share a location, so that equal stacks of several inputs merge too. */
MUST_CHECK pconv_error *profile_merge_frames(struct profile *profile);

/* Replaces each frame in the stacks by `replacements[frame]`. */
MUST_CHECK pconv_error *profile_replace_frames(struct profile *profile,
                                               const uint32_t *replacements);
