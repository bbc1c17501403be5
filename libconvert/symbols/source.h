/*
 * Where the names of one mapped file come from, once found and checked against the recording.
 *
 * Callers ask about offsets, which are the same in every process that maps the file. The source's
 * placements translate them to addresses as the file was linked, and its back end (back_end.h)
 * answers for those. Generated code uses the numbers of jit_offset for both.
 */
#pragma once

#include "model/symbol_status.h"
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
    enum symbol_kind kind;
    struct text file;       /* where the symbols are */
    enum gap_reason reason; /* why names may be missing */
    struct text detail;     /* for a reason that has one */
    bool verified;
    bool is_of_this_boot; /* its kallsyms is assumed to be from the recording's boot */
    struct build_id build_id;
    bool disproves_build_id; /* the file with the recorded id was found, and is not what ran */

    uint16_t elf_type;
    VEC(struct placement) placements;
    struct text binary_path; /* of the file that ran, if that was found */

    /* The rest is private to this folder. */
    const struct back_end *back_end; /* NULL stands for no_back_end */
    const struct locator *locator;
    const struct mapped_file *mapped;
    const struct elf_file *given; /* in place of `mapped`, for a file that the user has named */
    const struct jit_source *jit_file; /* or in place of both, for generated code */
    const struct symbol_table *symbols, *stubs;
    uint32_t group; /* only symbols of this group count; NO_ID for all */
    union {
        struct dwarf_units *dwarf;
        const struct chain_table *chains;
        const struct kallsyms *kallsyms;
        const struct go_table *go;
        const struct jit_table *jit;
        const char *only_name;
    };
    VEC(struct cache_entry *) held;
};

/*
 * Missing, stale or damaged symbols are no error: the source then names nothing, and has a
 * reason. Call source_close whether or not this succeeds. Any thread may open a source.
 */
MUST_CHECK pconv_error *source_open(struct symbol_source *source, const struct locator *locator,
                                    const struct mapped_file *file);
/* For a file that the user has named, which must stay open. Offsets are then its own addresses. */
MUST_CHECK pconv_error *source_open_given(struct symbol_source *source,
                                          const struct locator *locator,
                                          const struct elf_file *file);
MUST_CHECK pconv_error *source_open_jit(struct symbol_source *source, const struct jit_source *jit);
void source_close(struct symbol_source *source);

/* Answers ascending offsets, from any number of threads. The answers borrow from the source. */
MUST_CHECK pconv_error *source_look_up(const struct symbol_source *source, const uint64_t *offsets,
                                       size_t count, struct answers *answers);

struct listed_symbol {
    uint64_t start; /* an offset, but for generated code the address at which it lay */
    uint64_t size;  /* 0 if unknown */
    uint64_t time;  /* at which generated code was loaded */
    struct source_frame frame;
};

struct enumeration {
    pconv_error *(*receive)(void *context, const struct listed_symbol *symbol);
    void *context;
    bool is_over; /* the receiver sets this to get no more */

    bool wants_all_names; /* variables and aliases too, whose names last only for the call */

    /* For generated code. */
    uint64_t time; /* only the code of this moment is listed; JIT_LATEST lists all */
    bool as_written;
    struct arena *arena; /* for the names */
};

/* Lists the source's functions. */
MUST_CHECK pconv_error *source_enumerate(const struct symbol_source *source,
                                         struct enumeration *enumeration);

/* The machine code that was last read from one source. A zeroed window is empty. */
struct code_window {
    char *bytes;
    uint64_t start;
    size_t size;
    struct elf_file *binary; /* stays open for the next read, unless the caller closes it */
};

/* Moves the window to an address. It gets fewer bytes, or none, if the source has no more there. */
MUST_CHECK pconv_error *source_read_code(const struct symbol_source *source, uint64_t address,
                                         size_t size, struct code_window *window);
void code_window_deinit(struct code_window *window);

/* The function that holds an address, as far as the symbols know. */
struct extent source_function_at(const struct symbol_source *source, uint64_t address);

/* False if the offset lies in none of the file's code. */
bool source_address_of(const struct symbol_source *source, uint64_t offset, uint64_t *address);

/* The source's functions and its PLT stubs, by address. Either table may be empty. */
const struct symbol_table *source_symbols(const struct symbol_source *source);
const struct symbol_table *source_stubs(const struct symbol_source *source);

/* Warns of symbols that were there but could not be used. */
MUST_CHECK pconv_error *source_report_refusal(const struct symbol_source *source,
                                              struct feedback *feedback);

/* Warns of split DWARF that the look-ups needed and did not find. */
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

/* Sets the reason, unless there is one. The second is for a reason that has a detail. */
void source_explain(struct symbol_source *source, enum gap_reason reason);
PRINTF_LIKE(3, 4)
void source_explain_in_detail(struct symbol_source *source, enum gap_reason reason,
                              const char *format, ...);

/* Sets REASON_REFUSED, which replaces any reason but an earlier refusal. */
PRINTF_LIKE(2, 3) void source_refuse(struct symbol_source *source, const char *format, ...);

/* Clears the reason, once better symbols have been found. */
void source_forgive(struct symbol_source *source);

/* Turns an error about a file's content into the source's reason. Returns errors of the machine. */
MUST_CHECK pconv_error *source_absorb(struct symbol_source *source, pconv_error *error);
