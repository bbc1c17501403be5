/*
 * The inline chain of every address that a file's DWARF describes, worked out ahead.
 *
 * The code is cut into rows, within each of which every address has the same chain. A row holds its
 * line and its scope. A scope is a function, together with the place where it was inlined into
 * another scope, so following scopes outwards gives the chain. Rows are stored as differences from
 * the row before, in blocks that are short enough to be decoded from their start at each look-up.
 */
#pragma once

#include "symbols/dwarf/chains.h"
#include "symbols/index/parts.h"

/* A source_frame without its line. The first three are offsets of strings. */
struct packed_function {
    uint32_t name, file, home;
    uint32_t start_line, style;
};

/* A position in the source, and the scope that it lies in. */
struct scoped_line {
    uint32_t scope; /* or NO_ID */
    uint32_t line, column, discriminator;
};

struct packed_scope {
    uint32_t function;
    struct scoped_line call; /* its scope has a lower number, or none if this is not inlined */
};

/*
 * The rows from `start` up to the next block. Each is five LEB128 numbers: the changes of address,
 * scope and line, then the column and the discriminator. A block without rows stands for code that
 * has no DWARF.
 */
struct row_block {
    uint64_t start;
    uint32_t offset, size; /* in `rows` */
};

/* It lies in an index's body. */
struct chain_table {
    struct packed_strings strings;
    VEC(struct packed_function) functions;
    VEC(struct packed_scope) scopes;
    VEC(struct row_block) blocks;
    VEC(uint8_t) rows;
};

void chain_table_take(struct chain_table *table, struct cursor *body,
                      struct packed_strings strings);

/* Gives the same chains as dwarf_find_chains. */
MUST_CHECK pconv_error *chain_table_find(const struct chain_table *table, const uint64_t *addresses,
                                         size_t count, chain_fn *deliver, void *context);

/*
 * Adds the table's parts to a body; see chain_table_build.c. It frees what it has read of each
 * unit, so nobody else may be using the units.
 */
MUST_CHECK pconv_error *chain_table_build(struct dwarf_units *units, unsigned threads,
                                          struct string_packer *strings, struct text *body);
