/*
 * Which pages hold code, and which of them the samples have pointed into. All processes share one
 * table, and far-apart pages share a bit. So it may take a page for code that is none, but never
 * the reverse.
 */
#pragma once

#include "base/common.h"

#define CODE_PAGE_SHIFT 12
#define CODE_PAGE_BITS ((uint64_t)1 << 22)

/* A zeroed one is empty. */
struct code_pages {
    uint8_t mapped[CODE_PAGE_BITS / 8], sampled[CODE_PAGE_BITS / 8];
};

static inline bool page_is_set(const uint8_t *bits, uint64_t address)
{
    uint64_t page = (address >> CODE_PAGE_SHIFT) % CODE_PAGE_BITS;
    return bits[page / 8] >> page % 8 & 1;
}

static inline void page_set(uint8_t *bits, uint64_t address)
{
    uint64_t page = (address >> CODE_PAGE_SHIFT) % CODE_PAGE_BITS;
    bits[page / 8] |= (uint8_t)(1U << page % 8);
}

static inline uint64_t page_count(uint64_t size)
{
    return MIN((size + (1U << CODE_PAGE_SHIFT) - 1) >> CODE_PAGE_SHIFT, CODE_PAGE_BITS);
}

static inline void code_pages_map(struct code_pages *pages, uint64_t start, uint64_t size)
{
    for (uint64_t i = 0; i < page_count(size); i++)
        page_set(pages->mapped, start + (i << CODE_PAGE_SHIFT));
}

static inline bool code_pages_were_sampled(const struct code_pages *pages, uint64_t start,
                                           uint64_t size)
{
    for (uint64_t i = 0; i < page_count(size); i++)
        if (page_is_set(pages->sampled, start + (i << CODE_PAGE_SHIFT)))
            return true;
    return false;
}
