/*
 * Naming addresses, without a profile.
 *
 * A pconv_symbols belongs to one thread at a time. The structs that it hands out are the library's:
 * later releases may add members at their ends. Their strings are NULL where nothing is known, and
 * hold whatever bytes the symbol files do.
 */
#ifndef LIBCONVERT_SYMBOLS_H
#define LIBCONVERT_SYMBOLS_H

#include <libconvert/cache.h>
#include <libconvert/options.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct pconv_symbols pconv_symbols;

/* In these three, the options and the cache are borrowed, and either may be NULL. */

/* An ELF file, at the addresses that it was linked for. */
PCONV_API pconv_error *pconv_symbols_open_elf(const pconv_options *options, pconv_cache *cache,
                                              const char *path, pconv_symbols **symbols);
/* A running process as it is now: its files, its JIT code and the kernel. */
PCONV_API pconv_error *pconv_symbols_open_process(const pconv_options *options, pconv_cache *cache,
                                                  int pid, pconv_symbols **symbols);
/* What the options "maps", "jitdump", "perf-map", "kallsyms" and "vdso" give, together. */
PCONV_API pconv_error *pconv_symbols_open(const pconv_options *options, pconv_cache *cache,
                                          pconv_symbols **symbols);
/* Accepts NULL. */
PCONV_API void pconv_symbols_free(pconv_symbols *symbols);

/* The warnings so far, each one line of printable UTF-8; NULL past the last. */
PCONV_API const char *pconv_symbols_warning(const pconv_symbols *symbols, size_t index);

/* Picks a moment in a jitdump, on its own clock. The default is the latest code at each address. */
PCONV_API void pconv_symbols_set_time(pconv_symbols *symbols, uint64_t time);

/* One step of an inline chain. */
typedef struct pconv_frame {
    const struct pconv_frame *caller; /* what this function is inlined into, or NULL */
    const char *function;             /* NULL where only the line is known */
    const char *system_name;          /* as the linker knows it */
    const char *file;
    uint32_t line, start_line, discriminator;
} pconv_frame;

typedef struct pconv_answer {
    uint64_t address;
    const pconv_frame *frame; /* the innermost; NULL if nothing is known */
    const char *reason;       /* why nothing is known */
    const char *module, *build_id;
    uint64_t offset;  /* in the module's file */
    const char *kind; /* "native", "kernel" or "jit"; in a profile also "interpreter" or "marker" */
} pconv_answer;

/* Looks up addresses exactly. Many at once are much faster than one at a time. */
PCONV_API pconv_error *pconv_symbols_look_up(pconv_symbols *symbols, const uint64_t *addresses,
                                             size_t count);
/* The answer for an address of the last look-up, or NULL past the last. Valid until the next one.
 */
PCONV_API const pconv_answer *pconv_symbols_answer(const pconv_symbols *symbols, size_t index);

typedef struct pconv_symbol {
    uint64_t address, size;
    uint64_t time; /* of its load in a jitdump; else 0 */
    const char *name;
    const char *file;
    uint32_t line;
} pconv_symbol;

/* Returning false ends the listing. The symbol is valid during the call. */
typedef bool pconv_symbol_fn(void *context, const pconv_symbol *symbol);

/* Files' functions come by address, and JIT code as it was loaded; with a time set, only what was
 * there then. */
PCONV_API pconv_error *pconv_symbols_list(pconv_symbols *symbols, pconv_symbol_fn *callback,
                                          void *context);
/* Writes the same as a perf map, with JIT code under the names that its runtime wrote. "-" is
 * standard output. */
PCONV_API pconv_error *pconv_symbols_write_perf_map(pconv_symbols *symbols, const char *path);
/* Writes the machine code that a jitdump holds for the function at the address. */
PCONV_API pconv_error *pconv_symbols_write_code(pconv_symbols *symbols, uint64_t address,
                                                const char *path);

/* The address of a section of the file that pconv_symbols_open_elf opened. */
PCONV_API pconv_error *pconv_symbols_find_section(pconv_symbols *symbols, const char *name,
                                                  uint64_t *address);

#endif
