/*
 * An ELF handle over sections that lie anywhere in memory. It lets libdw read what it could not
 * open itself: zstd sections, a part of a .dwp, a JIT's call-frame information.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

#include <gelf.h>

struct synthetic_section {
    const char *name;
    struct cursor content; /* borrowed; an empty section is left out */
    uint64_t address;
};

/* A zeroed one is closed. */
struct synthetic_elf {
    Elf *elf;
    struct synthetic_head *head;
};

#define MOST_SYNTHETIC_SECTIONS 10

/* Call synthetic_elf_close whether or not this succeeds. */
MUST_CHECK pconv_error *synthetic_elf_open(struct synthetic_elf *synthetic, uint16_t machine,
                                           bool swap, const struct synthetic_section *sections,
                                           size_t count);
void synthetic_elf_close(struct synthetic_elf *synthetic);
