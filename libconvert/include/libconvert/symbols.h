/*
 * Naming addresses, without a profile.
 *
 * A pconv_symbols may be used by one thread at a time. The structs that it returns belong to the
 * library, and later releases may add members at their ends. A string in them is NULL if unknown.
 * Otherwise it has the bytes of the symbol file, which need not be printable or UTF-8.
 */
#ifndef LIBCONVERT_SYMBOLS_H
#define LIBCONVERT_SYMBOLS_H

#include <libconvert/cache.h>
#include <libconvert/options.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct pconv_symbols pconv_symbols;

/* The open functions borrow the options and the cache, and accept NULL for either. */

/*
 * Opens an ELF file. Addresses are those that the file was linked for. In an object file or a
 * kernel module they count from the start of its code.
 */
PCONV_API pconv_error *pconv_symbols_open_elf(const pconv_options *options, pconv_cache *cache,
                                              const char *path, pconv_symbols **symbols);
/*
 * The same for the file with this build id, given in hex. It is looked for at `path`, which may be
 * NULL, and wherever the options say. If there is none, its index in "cache-dir" serves.
 */
PCONV_API pconv_error *pconv_symbols_open_build_id(const pconv_options *options, pconv_cache *cache,
                                                   const char *build_id, const char *path,
                                                   pconv_symbols **symbols);
/* Opens a running process as it is now: its mapped files, its JIT code and the kernel. */
PCONV_API pconv_error *pconv_symbols_open_process(const pconv_options *options, pconv_cache *cache,
                                                  int pid, pconv_symbols **symbols);
/* Opens the sources named by the options "maps", "jitdump", "perf-map", "kallsyms" and "vdso". */
PCONV_API pconv_error *pconv_symbols_open(const pconv_options *options, pconv_cache *cache,
                                          pconv_symbols **symbols);
/* Accepts NULL. */
PCONV_API void pconv_symbols_free(pconv_symbols *symbols);

/* The warnings so far, each one line of printable UTF-8; NULL past the last. */
PCONV_API const char *pconv_symbols_warning(const pconv_symbols *symbols, size_t index);

/*
 * A JIT can reuse an address for different functions over time. This picks the moment at which to
 * look in a jitdump, in nanoseconds on the jitdump's clock. The default is the latest code at each
 * address.
 */
PCONV_API void pconv_symbols_set_time(pconv_symbols *symbols, uint64_t time);

/*
 * Makes look-ups name a reused JIT address "[ambiguous: A | B]", instead of taking the latest code
 * there. This always applies to a perf map, which has no times. It applies to a jitdump until
 * pconv_symbols_set_time is called.
 */
PCONV_API void pconv_symbols_mark_ambiguous(pconv_symbols *symbols);

/* One function at an address. Inlined code has a chain of these, linked by `caller`. */
typedef struct pconv_frame {
    const struct pconv_frame *caller; /* what this function is inlined into, or NULL */
    const char *function;             /* NULL where only the line is known */
    const char *system_name;          /* the name before demangling */
    const char *file;
    uint32_t line, start_line, discriminator;
    /* These two are set only by pconv_symbols_look_up, and only from DWARF. */
    uint32_t column;
    const char *start_file; /* the file that `start_line` is in */
} pconv_frame;

/* What is known about one address. */
typedef struct pconv_answer {
    uint64_t address;
    const pconv_frame *frame; /* the innermost; NULL if nothing is known */
    const char *reason;       /* why `frame` is NULL */
    const char *module, *build_id;
    uint64_t offset;  /* in the module's file */
    const char *kind; /* "native", "kernel" or "jit"; in a profile also "interpreter" or "marker" */
    /*
     * Only in a profile: the recording skipped this caller, and it was recovered from the call
     * instruction. `address` is then the start of the function, and the frame has no line.
     */
    bool is_inferred;
} pconv_answer;

/*
 * Looks up the addresses exactly as given, so subtract 1 from a return address yourself. One call
 * with many addresses is much faster than a call for each.
 */
PCONV_API pconv_error *pconv_symbols_look_up(pconv_symbols *symbols, const uint64_t *addresses,
                                             size_t count);
/* The answer for addresses[index], or NULL past the last. Valid until the next look-up. */
PCONV_API const pconv_answer *pconv_symbols_answer(const pconv_symbols *symbols, size_t index);

typedef struct pconv_symbol {
    uint64_t address, size;
    uint64_t time; /* when the code was loaded, for a jitdump; else 0 */
    const char *name;
    const char *file;
    uint32_t line;
} pconv_symbol;

/* Returning false ends the listing. The symbol is valid during the call. */
typedef bool pconv_symbol_fn(void *context, const pconv_symbol *symbol);

/*
 * Lists the functions of files by address, then JIT code in the order of loading. After
 * pconv_symbols_set_time, it lists only the JIT code that existed at that time.
 */
PCONV_API pconv_error *pconv_symbols_list(pconv_symbols *symbols, pconv_symbol_fn *callback,
                                          void *context);
/*
 * Calls back for each function or variable of this name, which may be mangled or demangled, and may
 * lack its parameters. A size other than 0 has to fit too, as a kernel's oops gives it.
 */
PCONV_API pconv_error *pconv_symbols_find_name(pconv_symbols *symbols, const char *name,
                                               uint64_t size, pconv_symbol_fn *callback,
                                               void *context);

/* Calls back for the function or variable that holds the address, if there is one. */
PCONV_API pconv_error *pconv_symbols_find_address(pconv_symbols *symbols, uint64_t address,
                                                  pconv_symbol_fn *callback, void *context);

typedef enum pconv_return_kind {
    PCONV_RETURN_UNKNOWN = 0,     /* the code is not at hand, or is of another processor */
    PCONV_RETURN_AFTER_CALL = 1,  /* look up the address before it */
    PCONV_RETURN_FROM_SIGNAL = 2, /* the next address of the stack is exact */
    PCONV_RETURN_NONE = 3,        /* no call returns here, so the file may be another build */
} pconv_return_kind;

/* Says whether an address of an ELF file can be a return address, by the code around it. */
PCONV_API pconv_error *pconv_symbols_classify_return(pconv_symbols *symbols, uint64_t address,
                                                     pconv_return_kind *kind);

/* Builds the indexes of an ELF file and its debug file in "cache-dir", unless they are there. */
PCONV_API pconv_error *pconv_symbols_write_index(pconv_symbols *symbols);

/* Returns the name demangled, or as it is, for you to free. NULL if memory runs out. */
PCONV_API char *pconv_demangle(const char *name);

/*
 * Writes the listing as a perf map. JIT code keeps the names exactly as its runtime wrote them.
 * The path "-" is standard output.
 */
PCONV_API pconv_error *pconv_symbols_write_perf_map(pconv_symbols *symbols, const char *path);
/* Writes the machine code that a jitdump holds for the function at the address. */
PCONV_API pconv_error *pconv_symbols_write_code(pconv_symbols *symbols, uint64_t address,
                                                const char *path);

/* The address of a section of the file that pconv_symbols_open_elf opened. */
PCONV_API pconv_error *pconv_symbols_find_section(pconv_symbols *symbols, const char *name,
                                                  uint64_t *address);

#endif
