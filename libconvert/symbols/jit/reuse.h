/*
 * Which code was at an address that a file lists several times, when the file has no usable times.
 *
 * Its entries are in the order in which they were written, and code is listed before it runs. So a
 * sample in some entry's code proves that all earlier entries had been written by then. It also
 * proves that no entry which overwrites that code had been. Samples at addresses with
 * one entry thus say how far the file had got at each time, and that rules out entries elsewhere.
 */
#pragma once

#include "symbols/jit/table.h"

/* The samples at one address, over some stretch of time. */
struct code_sighting {
    uint64_t address;
    struct validity times; /* ALWAYS if they are not known */

    /* During that time, at least and at most so many of the table's ranges had been written. */
    size_t fewest, most;
};

bool jit_address_is_reused(const struct jit_table *table, uint64_t address);

/* Fills in the bounds of each sighting from all of them. */
MUST_CHECK pconv_error *jit_reuse_narrow(const struct jit_table *table,
                                         struct code_sighting *sightings, size_t count);

#define MOST_POSSIBLE_CODES 64

struct possible_codes {
    uint32_t codes[MOST_POSSIBLE_CODES]; /* latest first */
    size_t count;
    bool has_more;
};

/* There is at least one, if the table lists the address. */
void jit_reuse_list(const struct jit_table *table, const struct code_sighting *sighting,
                    struct possible_codes *possible);
