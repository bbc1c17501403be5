/*
 * Which code lay at which address on one input's machine, and the symbols of that code.
 *
 * The code comes in parts: first the files that the history has mapped, by their numbers there, and
 * then the perf maps and jitdumps. Each part has one symbol source, which is opened when it is
 * first needed. Fill in the origin and the history, then call code_map_seal and code_map_open_jit.
 */
#pragma once

#include "process/history.h"
#include "symbols/source.h"

struct part_source {
    struct symbol_source source;
    bool is_open;
    bool is_provisional; /* it was opened before its return addresses were known */
};

struct code_map {
    struct origin origin;
    struct history history;
    struct locator locator;
    struct jit_index jit;
    struct elf_file *given_file; /* the file of psym -e; otherwise NULL */
    struct build_id given_id;    /* that of psym --build-id, which counts if no file was found */
    struct part_source *sources; /* by part */
};

/* The map must not move afterwards. It borrows the options and the store. */
void code_map_init(struct code_map *map, const struct symbol_options *options,
                   struct symbol_store *store);
void code_map_deinit(struct code_map *map);

/* Ends the history. Any thread may ask the map where an address lies once its JIT files are open.
 */
MUST_CHECK pconv_error *code_map_seal(struct code_map *map);
MUST_CHECK pconv_error *code_map_open_jit(struct code_map *map, struct feedback *feedback);

static inline uint32_t code_map_file_count(const struct code_map *map)
{
    return (uint32_t)map->history.files.files.count;
}

static inline uint32_t code_map_part_count(const struct code_map *map)
{
    return code_map_file_count(map) + (uint32_t)map->jit.sources.count;
}

/* Each gives NULL for a part of the other kind, and for NO_ID. */
const struct mapped_file *code_map_file(const struct code_map *map, uint32_t part);
const struct jit_source *code_map_jit(const struct code_map *map, uint32_t part);

/* What lies at an address. If neither is known, the JIT's source and the region are NO_ID. */
struct found_code {
    struct jit_hit generated;
    uint32_t region; /* NO_ID for generated code that a JIT lists */
};

/* The space may be NO_ID. This narrows the validity to the time for which the answer holds. */
struct found_code code_map_find(const struct code_map *map, uint32_t space, uint64_t address,
                                uint64_t when, struct validity *validity);

/* An offset in a part, as its source is asked for it. With no part, the offset is the address. */
struct position {
    uint64_t offset;
    uint32_t part; /* or NO_ID */
};

struct position code_map_position(const struct code_map *map, struct found_code code,
                                  uint64_t address);

/* Opens the part's source if need be. Threads may do so at once, for different parts. */
MUST_CHECK pconv_error *code_map_source(struct code_map *map, uint32_t part,
                                        const struct symbol_source **source);

/* Lets the cache reclaim the symbols. They are opened again if they are needed. */
void code_map_close_sources(struct code_map *map);
