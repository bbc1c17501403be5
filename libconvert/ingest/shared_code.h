/*
 * Where processes have mapped the code that they share. Short processes run the same files again
 * and again, each at other addresses. Moving those to where the file was first mapped lets one
 * entry of an address cache serve them all.
 */
#pragma once

#include "ingest/builder.h"

#define SHARED_STRETCHES 1024

/* Addresses of one space that lie in one region. */
struct shared_stretch {
    uint64_t start, size;
    uint64_t shift; /* from there to the same code in `region` */
    struct validity validity;
    uint32_t space;
    uint32_t region; /* as builder_shared_region gives it */
};

/* The stretches that one thread has met lately. A zeroed one is empty. */
struct shared_code {
    struct shared_stretch recent[SHARED_STRETCHES];
};

/* Whether the input has so many processes that moving their addresses pays. */
bool shared_code_pays(const pconv_builder *builder);

/* Returns false if no shared code lay at the address. */
bool shared_stretch_fill(struct shared_stretch *stretch, const pconv_builder *builder,
                         uint32_t space, uint64_t address, uint64_t when);

/* NULL if the code is the process's own. The result lasts until the next call. */
static inline const struct shared_stretch *shared_code_find(struct shared_code *code,
                                                            const pconv_builder *builder,
                                                            uint32_t space, uint64_t address,
                                                            uint64_t when)
{
    /* Each block of a space has a slot, and the next space starts some slots further on. */
    const unsigned block_bits = 18, slots_of_a_space = 37;
    struct shared_stretch *stretch =
        &code->recent[((address >> block_bits) + (uint64_t)space * slots_of_a_space) %
                      SHARED_STRETCHES];
    bool is_known = stretch->space == space && address - stretch->start < stretch->size &&
                    holds_at(stretch->validity, when);
    return LIKELY(is_known) || shared_stretch_fill(stretch, builder, space, address, when) ? stretch
                                                                                           : NULL;
}
