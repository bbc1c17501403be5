/* Where the names of one mapped file come from, once found and checked against the recording. */
#pragma once

#include "symbols/answers.h"
#include "symbols/dwarf/units.h"
#include "symbols/go/table.h"
#include "symbols/jit/index.h"
#include "symbols/locator.h"
#include "symbols/symbol_table.h"

/* Offsets from `offset` up to `end` stand for the addresses from `address` on. */
struct placement {
    uint64_t offset, end;
    uint64_t address;
};

/* A zeroed source names nothing. */
struct symbol_source {
    const char *kind;   /* for the report: "dwarf", "symtab", ...; NULL if there are no symbols */
    struct text file;   /* where they are */
    struct text reason; /* why names may be missing, and what to do */
    struct text warning;
    bool verified;
    bool is_of_this_boot; /* its kallsyms is taken to be of the recording's boot */
    struct build_id build_id;
    bool disproves_build_id; /* the file with the recorded id was found, and is not what ran */

    uint16_t elf_type;
    VEC(struct placement) placements;
    const struct symbol_table *symbols;
    uint32_t group; /* only symbols of this group count; NO_ID for all */
    const struct symbol_table *stubs;
    const struct go_table *go;
    struct dwarf_units *dwarf;
    const struct locator *locator;
    struct text binary_path;     /* beside which split DWARF may lie */
    const char *only_name;       /* for a source that is one function */
    const struct jit_table *jit; /* for generated code, whose offsets are jit_offset's */
    VEC(struct cache_entry *) held;
};

/*
 * Missing, stale or damaged symbols are no error: the source then names nothing, and has a
 * reason. Call source_close whether or not this succeeds. Any thread may open a source.
 */
MUST_CHECK pconv_error *source_open(struct symbol_source *source, const struct locator *locator,
                                    const struct mapped_file *file);
MUST_CHECK pconv_error *source_open_jit(struct symbol_source *source, const struct jit_source *jit);
void source_close(struct symbol_source *source);

/* Answers ascending offsets, from any number of threads. The answers borrow from the source. */
MUST_CHECK pconv_error *source_look_up(const struct symbol_source *source, const uint64_t *offsets,
                                       size_t count, struct answers *answers);

/* Warns of symbols that were there but could not be used. */
MUST_CHECK pconv_error *source_report_refusal(const struct symbol_source *source,
                                              struct feedback *feedback);

/* Passes on what the look-ups found to be missing. */
MUST_CHECK pconv_error *source_report_gaps(const struct symbol_source *source,
                                           const struct answers *answers,
                                           struct feedback *feedback);

/* For the code that opens each kind of source. */

/* Gets an object from the cache, and holds it until the source is closed. */
MUST_CHECK pconv_error *source_hold(struct symbol_source *source, pconv_cache *cache,
                                    const struct cache_key *key, const void *context,
                                    void **object);

/* Makes offset 0 stand for this address. */
MUST_CHECK pconv_error *source_place_at(struct symbol_source *source, uint64_t address);

/* Sets the reason, unless there is one. */
PRINTF_LIKE(2, 3) void source_explain(struct symbol_source *source, const char *format, ...);

/* The same, for symbols that were there but cannot be trusted or read, which earns a warning. */
PRINTF_LIKE(2, 3) void source_refuse(struct symbol_source *source, const char *format, ...);

/* Forgets reason and warning, once better symbols have turned up. */
void source_forgive(struct symbol_source *source);

/* Turns an error about a file's content into a refusal, and returns any other. */
MUST_CHECK pconv_error *source_absorb(struct symbol_source *source, pconv_error *error);
