/*
 * pprof holds only integers, so fractions are written in a finer unit: 0.25 seconds as 250
 * milliseconds. A comment names the unit that they had, so that pconv can give it back to them.
 */
#pragma once

#include "base/text.h"
#include "model/profile.h"

/* Then the sample type, a tab and the unit. pprof does not show comments that start with '#'. */
#define UNIT_COMMENT "#pconv: a finer unit stands for that of "
/* Version 0.1 kept the unit and multiplied the values. Then the factor, a space and the type. */
#define SCALE_COMMENT "pconv: values are scaled by "

/* How an event's weights become integers. */
struct whole_unit {
    const char *coarse; /* the unit that is divided */
    unsigned steps;     /* each divides it by a thousand */
    int64_t multiplier, divisor;
};

/* `base` shares the event's column, or is NO_ID. */
struct whole_unit whole_unit_choose(const struct profile *profile, uint32_t event, uint32_t base);

static inline int64_t whole_unit_convert(const struct whole_unit *unit, int64_t weight)
{
    weight *= unit->multiplier;
    if (LIKELY(unit->divisor == 1))
        return weight;
    /* Half or more of the divisor rounds away from zero. */
    return weight / unit->divisor + 2 * (weight % unit->divisor) / unit->divisor;
}

void text_add_finer_unit(struct text *text, const char *coarse, unsigned steps);

/* What the comments of a pprof say about one sample type. */
struct unit_note {
    const char *coarse; /* NULL unless the values are in a finer unit */
    unsigned scale;
};

/* A zeroed one has no notes. */
struct unit_notes {
    struct string_pool types;
    VEC(struct unit_note) list; /* for each of the types, from string 1 on */
};

/* The comment has to outlive the notes. One that is not about a unit is passed over. */
MUST_CHECK pconv_error *unit_notes_add(struct unit_notes *notes, const char *comment);
/* Gives a type the unit that it had before it was written, and the decimals of its values. */
MUST_CHECK pconv_error *unit_notes_restore(const struct unit_notes *notes, const char *type,
                                           const char **unit, unsigned *scale);
void unit_notes_deinit(struct unit_notes *notes);
