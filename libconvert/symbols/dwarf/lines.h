/*
 * One unit's line table, DWARF 2 to 5.
 *
 * libdw sorts the rows of all sequences into one list. A function that the linker discarded keeps
 * its sequence, at address 0, and there its rows would fall among those of live code. So the
 * program is run here, where sequences stay apart.
 */
#pragma once

#include "base/arena.h"
#include "symbols/dwarf/image.h"

struct line_row {
    uint64_t address;
    uint32_t file, line, column, discriminator;
};

struct line_sequence {
    size_t first_row, rows;
};

/* A zeroed table is empty. */
struct line_table {
    VEC(const char *) files; /* whole paths, by the number that rows and DIEs use */
    VEC(struct line_row) rows;
    VEC(struct line_sequence) sequences;
    struct range_map sequence_at;
    struct arena paths;
};

struct line_program {
    const struct dwarf_image *image;
    const struct range_map *code; /* a sequence that starts elsewhere was discarded */
    uint64_t offset;
    const char *unit_folder; /* may be NULL */
    bool wants_only_files;
};

/* Damage is no error: the table keeps the sequences that were whole before it. */
MUST_CHECK pconv_error *line_table_read(struct line_table *table,
                                        const struct line_program *program);
void line_table_deinit(struct line_table *table);

/* NULL if no sequence covers the address. */
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);

static inline const char *line_table_file(const struct line_table *table, uint64_t number)
{
    return number < table->files.count ? table->files.items[number] : NULL;
}
