/* The rules of one ELF file, compiled as they are asked for. Any thread may ask. */
#pragma once

#include "symbols/source.h"
#include "unwind/architecture.h"
#include "unwind/frame_use.h"

struct rule_cache;

/* Gets the file's rules from the cache. They last until `holder` is closed. */
MUST_CHECK pconv_error *rule_cache_hold(struct symbol_source *holder, pconv_cache *cache,
                                        const struct elf_file *file,
                                        const struct architecture *architecture,
                                        struct rule_cache **rules);

/* Sets *rule to NULL where the file says nothing. The rule lives as long as the table. */
MUST_CHECK pconv_error *rule_cache_find(struct rule_cache *table, uint64_t address,
                                        const struct rule **rule);

/* Says how the code at an address uses the frame pointer. The answer is not cached. */
struct frame_use rule_cache_describe(const struct rule_cache *table, uint64_t address);

/* The function that holds the address, even in a stripped file. */
struct extent rule_cache_function_at(const struct rule_cache *table, uint64_t address);
