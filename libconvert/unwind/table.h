/* The rules of one ELF file, compiled as they are asked for. Any thread may ask. */
#pragma once

#include "symbols/cache.h"
#include "symbols/elf/file.h"
#include "unwind/architecture.h"
#include "unwind/frame_use.h"

struct unwind_table;

struct unwind_file {
    const struct elf_file *file;
    const struct architecture *architecture;
};

/* Loads a `struct unwind_table` from a `struct unwind_file`. */
extern const struct cache_kind unwind_table_kind;

/* Sets *rule to NULL where the file says nothing. The rule lives as long as the table. */
MUST_CHECK pconv_error *unwind_table_find(struct unwind_table *table, uint64_t address,
                                          const struct rule **rule);

/* Asks the same sources, and keeps nothing. */
struct frame_use unwind_table_describe(const struct unwind_table *table, uint64_t address);
