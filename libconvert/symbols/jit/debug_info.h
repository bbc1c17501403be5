/* The line tables of a jitdump, which each runtime writes in a way of its own. */
#pragma once

#include "base/cursor.h"
#include "symbols/jit/table.h"

struct jit_lines {
    struct jit_line *lines; /* by offset, with room for one more */
    uint32_t count;
    bool starts_early; /* its first entry lay before the code */
};

/*
 * Reads the count and the entries for the code at `address`, and fails the cursor if they make no
 * sense. *last_file is the file of the dump's previous entry, to which the next may refer.
 */
MUST_CHECK pconv_error *jit_lines_read(struct jit_table *dump, struct cursor *body,
                                       uint64_t address, const char **last_file,
                                       struct jit_lines *table);

/* Gives the lines to code that is about to be added. Its name shows how they are meant. */
void jit_lines_attach(struct jit_table *dump, struct jit_lines table, struct jit_code *code);
