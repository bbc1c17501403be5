/* The rules of one ELF file, compiled as they are asked for. Any thread may ask. */
#pragma once

#include "symbols/cache.h"
#include "symbols/elf/file.h"
#include "unwind/architecture.h"
#include "unwind/frame_use.h"

struct rule_cache;

struct unwind_file {
    const struct elf_file *file;
    const struct architecture *architecture;
};

/* Loads a `struct rule_cache` from a `struct unwind_file`. */
extern const struct cache_kind rule_cache_kind;

/* Sets *rule to NULL where the file says nothing. The rule lives as long as the table. */
MUST_CHECK pconv_error *rule_cache_find(struct rule_cache *table, uint64_t address,
                                        const struct rule **rule);

/* Asks the same sources, and keeps nothing. */
struct frame_use rule_cache_describe(const struct rule_cache *table, uint64_t address);
