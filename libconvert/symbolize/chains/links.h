/* Classifies each frame by how its code affects a walk along frame pointers. */
#pragma once

#include "symbolize/chains/recorded_code.h"

enum link_kind {
    LINK_NONE, /* a frame of the kernel, or one that came with its name */
    LINK_FRAMED,
    LINK_FRAMELESS,
    LINK_SIGNAL_RETURN,
    LINK_OUTERMOST,
    LINK_WITHOUT_RULE, /* in a file without call-frame information for it */
    LINK_UNSEEN,       /* in a file that is missing */
    LINK_GENERATED,
    LINK_UNMAPPED,
};

struct chain_link {
    uint8_t kind; /* enum link_kind */
    bool is_go : 1;
    bool saves_return_address : 1;
};

/* Loads the files that have frames, and fills in a link for each of the profile's frames. */
MUST_CHECK pconv_error *chain_links_describe(struct recorded_code *code, struct chain_link *links);

/* Resolves STATE_RECORD_SAVED by reading the function's code. Other states are left alone. */
MUST_CHECK pconv_error *chain_links_settle(struct code_view *view, struct code_place place,
                                           enum frame_state *state);
