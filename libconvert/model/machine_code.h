/* How an emitter asks for a routine's instructions. The symbolizer answers, as long as the job
 * lives. */
#pragma once

#include "model/profile.h"

struct machine_code {
    uint16_t machine; /* as ELF numbers processors */
    uint64_t address; /* of the first byte: as the file was linked, or where a JIT put it */
    char *bytes;      /* for the caller to free; NULL if the code is not at hand */
    size_t size;
};

struct code_line {
    const char *function, *file; /* the file may be NULL */
    uint32_t number;
};

/* What lies at an address. A zeroed one is empty, and one can be used again. */
struct code_description {
    VEC(struct code_line) lines; /* innermost first; none if the address has no name */
    /* The function that holds it, where that is known. */
    bool has_start;
    uint64_t start_offset, distance; /* in its module, and from there to the address */
    const char *module;              /* its path, or NULL */
    struct arena texts;
};

static inline void code_description_deinit(struct code_description *description)
{
    free(description->lines.items);
    arena_deinit(&description->texts);
}

struct code_reader {
    pconv_error *(*read)(const struct routine *routine, struct machine_code *code);
    /* The address is on the scale of the routine's own, and may lie outside it. */
    pconv_error *(*describe)(const struct routine *routine, uint64_t address,
                             struct code_description *description);
};
