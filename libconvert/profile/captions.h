/* The names under which frames are shown, for formats that merge frames by name. */
#pragma once

#include "profile/profile.h"

struct caption {
    uint32_t text;   /* in the captions' own pool: printable, and without ';' if that was asked */
    uint32_t module; /* the module's file name, in the same pool; 0 if there is none */
};

struct captions {
    struct string_pool texts;
    VEC(struct caption) list;
    uint32_t *starts; /* location n has list[starts[n]] to list[starts[n + 1]], leaf first */
    bool folded;      /* for collapsed text, where ';' separates frames */
};

/* Call captions_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *captions_init(struct captions *captions, const struct profile *profile,
                                      bool folded);
void captions_deinit(struct captions *captions);

/* Cleans any other text, such as a thread's name, as the captions were. */
MUST_CHECK pconv_error *captions_intern(struct captions *captions, const char *raw, uint32_t *id);

#define UNKNOWN_CAPTION "[unknown]"
