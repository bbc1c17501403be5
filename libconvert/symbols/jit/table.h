/* What a perf map or a jitdump says about generated code. Once loaded, it never changes. */
#pragma once

#include "base/arena.h"
#include "base/range_history.h"
#include "base/text.h"
#include "symbols/cache.h"

struct jit_line {
    uint64_t offset; /* from the start of the code */
    const char *file;
    uint32_t number;
};

/* Call-frame information that came with one function. */
struct jit_unwinding {
    uint32_t size;
    uint8_t eh_frame[];
};

/* One function, at one address. */
struct jit_code {
    uint64_t start;
    uint32_t size;
    uint32_t line_count;
    const struct jit_line *lines;          /* by offset */
    const char *name;                      /* as it was written */
    const struct jit_unwinding *unwinding; /* or NULL */
    uint64_t time;                         /* of its load or move; 0 in a perf map */
    uint64_t index;                        /* the number by which a move refers to it */
    uint64_t bytes_at; /* of its machine code in the jitdump; 0 if that is not there */
};

/* Added to a range's value where the code has moved away. */
#define JIT_VACATED (UINT32_C(1) << 31)

/* Lines or records that make no sense, which are skipped. */
struct jit_faults {
    uint64_t count;
    uint64_t first; /* a line number or a byte offset */
};

/* What a jitdump's header says. */
struct jit_header {
    bool swap, in_tsc, is_v8;
    uint32_t pid, machine;
};

struct jit_table {
    bool is_dump;
    struct jit_header header;
    VEC(struct jit_code) codes;  /* in file order */
    struct range_history ranges; /* their values index `codes` */
    uint64_t lowest, highest;    /* addresses */
    bool has_lines_from_start;   /* some line table starts without LLVM's bias */
    struct jit_faults faults;
    bool is_cut; /* the file ends inside a line or a record */

    /* For reading on when the file has grown. */
    uint64_t consumed, lines_read;
    uint32_t fingerprint;
    struct jit_store *store;
};

struct jit_file {
    const char *path;
    int fd;
    uint64_t size;
    bool is_dump;
};

/* Loads a `struct jit_table` from a `struct jit_file`. */
extern const struct cache_kind jit_table_kind;

/* V8 and LLVM count the addresses of lines from the header of the ELF files that perf makes. */
#define JIT_LINE_BIAS 0x40

/*
 * V8's bias is removed while reading. LLVM's dumps have no signature, so its bias is assumed only
 * if every line table in the dump shows it.
 */
static inline uint64_t jit_table_line_bias(const struct jit_table *table)
{
    return table->header.is_v8 || table->has_lines_from_start ? 0 : JIT_LINE_BIAS;
}

/* The moment after all others. Code that has moved still answers for where it was. */
#define JIT_LATEST UINT64_MAX

/* The code at the address at that time, or NO_ID. `ranges` is a table's, on any clock. */
uint32_t jit_ranges_find(const struct range_history *ranges, uint64_t address, uint64_t time,
                         struct validity *validity);

/* Appends an entry as a perf map has it. */
void perf_map_add_line(struct text *text, uint64_t start, uint64_t size, const char *name);

/* For the two parsers, which go on from table->consumed. */

MUST_CHECK pconv_error *perf_map_parse(struct jit_table *table, const struct jit_file *file);
MUST_CHECK pconv_error *jitdump_parse(struct jit_table *table, const struct jit_file *file);

/* Memory for names and lines, which later versions of the table share. */
struct arena *jit_table_arena(struct jit_table *table);
MUST_CHECK pconv_error *jit_table_add(struct jit_table *table, const struct jit_code *code);

static inline void jit_table_note_fault(struct jit_table *table, uint64_t place)
{
    if (!table->faults.count++)
        table->faults.first = place;
}
