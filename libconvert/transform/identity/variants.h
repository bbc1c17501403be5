/*
 * The state of profile_identify_functions. It splits the profile's functions into variants, joins
 * the variants that are the same function in a union-find forest, and labels the root of each tree.
 */
#pragma once

#include "model/profile.h"

enum {
    SEEN_IN_BASE = 1,
    SEEN_NOW = 2,
    SEEN_ON_BOTH_SIDES = SEEN_IN_BASE | SEEN_NOW,
};

/* One entry of the profile's functions, as the frames of one module use it. */
struct variant {
    uint32_t function, module; /* the module may be NO_ID */
    uint16_t kind;             /* enum frame_kind */
    bool has_line, is_inferred;

    bool is_inlined, is_python, is_script;
    bool has_numbers_dropped;
    uint8_t sides; /* SEEN_ bits; 0 if no sample has it */
    uint32_t name, start_line, start_column;
    uint32_t home;   /* the file that defines it; 0 if that is not known */
    uint32_t family; /* shared by all variants that have this name */
    /* These two are in `texts`, and 0 where they are not known. */
    uint32_t path;        /* the home, in its plain spelling */
    uint32_t module_name; /* the same for all builds of a module, and for all JITs */
    uint32_t parent;      /* in the forest; a root is its own parent */

    /* Of a root. */
    uint32_t leader; /* the variant whose name and file the function is shown with */
    uint32_t label, unique_name, short_file;
};

/* Says that a variant occurs in the samples of a run. */
struct sighting {
    uint32_t variant;
    int32_t run;
};

struct family {
    uint32_t name;
    uint32_t start_line; /* of anonymous functions, and NO_ID for those without a file; else 0 */
    uint32_t start_column;
};

struct variants {
    struct profile *profile;
    bool compares;
    TABLE(struct variant, is_inferred) list;
    TABLE(struct sighting, run) sightings;
    TABLE(struct family, start_column) families;
    struct string_pool texts;
    uint32_t *of_line;
};

static inline uint32_t variants_find_root(const struct variants *variants, uint32_t id)
{
    struct variant *items = variants->list.items;
    while (items[id].parent != id)
        id = items[id].parent = items[items[id].parent].parent;
    return id;
}

/* describe.c: gives each variant its name, family, home and module name. */
MUST_CHECK pconv_error *variants_describe(struct variants *variants, bool keeps_names);
/* match.c: gives the variants of one function one root. */
MUST_CHECK pconv_error *variants_match(struct variants *variants);
/* label.c: gives each root its leader and its labels. */
MUST_CHECK pconv_error *variants_label(struct variants *variants);
