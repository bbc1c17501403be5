/* Walking libdw's trees, and reading the attributes that naming needs. */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* Visits a DIE's descendants in order, without recursion. A zeroed walk can be started. */
struct die_walk {
    VEC(Dwarf_Die) path; /* from the root to the current DIE; 1 long before the first step */
    bool enter;          /* whether the next step goes into the current DIE; each step clears it */
};

MUST_CHECK pconv_error *die_walk_start(struct die_walk *walk, const Dwarf_Die *root);

/* Sets *die to NULL at the end. */
MUST_CHECK pconv_error *die_walk_next(struct die_walk *walk, Dwarf_Die **die);

/* What is needed to read a split unit's range lists. libdw would take it from the skeleton unit. */
struct range_rules {
    struct cursor lists; /* DWARF 5's, which start with a table of offsets */
    uint64_t old_lists_at, base;
};

/* The address ranges of a DIE, one at a time. */
struct die_ranges {
    Dwarf_Die *die;
    ptrdiff_t position;
    Dwarf_Addr base, start, end;
};

/* `rules` is NULL unless the DIE is in a split unit. */
struct die_ranges die_ranges_of(Dwarf_Die *die, const struct range_rules *rules);

static inline bool die_ranges_next(struct die_ranges *ranges)
{
    ranges->position =
        dwarf_ranges(ranges->die, ranges->position, &ranges->base, &ranges->start, &ranges->end);
    return ranges->position > 0;
}

/* 0 if the attribute is NULL or no number. */
static inline uint64_t attribute_number(Dwarf_Attribute *attribute)
{
    Dwarf_Word number = 0;
    return attribute && dwarf_formudata(attribute, &number) == 0 ? number : 0;
}

static inline uint64_t die_number(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return attribute_number(dwarf_attr(die, name, &attribute));
}

/* Finds the DIE that an attribute refers to, which may be in the shared file. */
bool die_follow(Dwarf_Die *die, unsigned reference, Dwarf_Die *target);
/* Moves to the DIE's abstract origin, or else to its declaration. False if it has neither. */
bool die_move_to_origin(Dwarf_Die *die);

/* A bound on chains of origins, which damaged input could make circular. */
#define MAX_REFERENCES 16

/* These look in the DIE's abstract origin and its declaration too. NULL if it is nowhere. */
Dwarf_Attribute *die_inherited(Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute);

static inline const char *die_inherited_text(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(die_inherited(die, name, &attribute));
}
