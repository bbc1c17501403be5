/* The address space behind a pconv_symbols. open.c builds it, and the other files here ask it. */
#pragma once

#include "symbols/elf/file.h"
#include "symbols/source.h"

#include <libconvert/symbols.h>

/* A mapped file or a JIT's file, opened when it is first needed. */
struct part {
    const struct mapped_file *file; /* or NULL */
    const struct jit_source *jit;   /* or NULL */
    const char *kind;
    bool is_open;
    struct symbol_source source;
    struct build_id_text build_id;
};

struct pconv_symbols {
    struct symbol_store store;
    struct feedback feedback;
    struct origin origin;
    struct locator locator;
    struct history history;
    struct jit_index jit;
    uint32_t space;
    uint64_t time;
    bool has_time; /* it was set */
    bool marks_ambiguous;
    struct elf_file *elf;   /* the one that was opened by name, or NULL */
    VEC(struct part) parts; /* the history's files, then the JIT's */

    /* Of the last look-up. */
    VEC(pconv_answer) answers;
    VEC(struct slice *) slices;
};

MUST_CHECK pconv_error *part_open(pconv_symbols *symbols, struct part *part);

/* look_up.c */
void forget_answers(pconv_symbols *symbols);
