/* Which of a profile's parts a pprof holds, and under what numbers. */
#pragma once

#include "base/text.h"
#include "formats/pprof/units.h"
#include "model/like_events.h"
#include "views/view.h"

/* The numbers of Profile's repeated fields. */
enum {
    FIELD_SAMPLES = 2,
    FIELD_MAPPINGS = 3,
    FIELD_LOCATIONS = 4,
    FIELD_FUNCTIONS = 5,
    FIELD_STRINGS = 6,
};

/* Those of a location and its lines, which are too many to go through protobuf-c. */
enum {
    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINES = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    LINE_COLUMN = 3,
};

/* Gives ids from 1 to those items that are used. */
struct numbering {
    uint32_t *id_of;     /* by item; 0 for one that is left out */
    VEC(uint32_t) items; /* by id, less one */
};

struct mapping_flags {
    bool has_functions, has_filenames, has_line_numbers, has_inline_frames;
};

/* Where an event's values go. */
struct columns {
    uint32_t count; /* NO_ID if it has only the weight */
    uint32_t weight;
    bool is_negated;
    struct whole_unit unit;
};

struct plan {
    struct columns *columns; /* by event */
    size_t column_count;
    const struct profile *profile;
    struct numbering mappings, locations, functions;
    struct mapping_flags *mapping_flags; /* by mapping */

    VEC(const char *) strings;
    uint32_t *index_of_string; /* by the profile's string */
    struct arena composed;
};

/* Call plan_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *plan_init(struct plan *plan, const struct profile *profile);
void plan_deinit(struct plan *plan);

/* Puts one of the profile's strings in the table, unless it is there. */
MUST_CHECK pconv_error *plan_use_string(struct plan *plan, uint32_t string, int64_t *index);

/* Puts the two texts, joined, in the table. */
MUST_CHECK pconv_error *plan_compose(struct plan *plan, const char *first, const char *second,
                                     int64_t *index);
