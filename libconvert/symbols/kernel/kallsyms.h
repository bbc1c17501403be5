/* The text of /proc/kallsyms. */
#pragma once

#include "base/string_pool.h"
#include "base/text.h"
#include "symbols/cache.h"
#include "symbols/index/folder.h"
#include "symbols/symbol_table.h"

#define HOST_KALLSYMS "/proc/kallsyms"

/* Symbols that mark the kernel's bounds, and so are no use as names. */
struct landmark {
    const char *name;
    uint64_t address;
};

/* What a list was read from in place of this machine's, which the kernel is slow to print. */
enum kallsyms_stand_in {
    STAND_IN_NONE,
    STAND_IN_INDEX,
    STAND_IN_COPY, /* which has no modules */
};

struct kallsyms {
    struct symbol_table table; /* a symbol's group is its module's number, and 0 for the kernel */
    struct string_pool modules;
    VEC(uint64_t) module_starts; /* by module number: its lowest function */
    VEC(struct landmark) landmarks;
    size_t lines; /* that were understood, hidden addresses included */
    size_t unread;
    bool is_cut; /* the last line has no line end, so its name is not used */
    enum kallsyms_stand_in stand_in;
    struct text content;
    struct index_body index; /* empty unless the table lies in an index */
};

struct kallsyms_file {
    const char *path;
    int fd;
    const struct index_folder *indexes; /* NULL unless something may stand in for the file */
};

/* Fills in a zeroed list. Call kallsyms_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *kallsyms_parse(const struct kallsyms_file *file, struct kallsyms *kallsyms);
void kallsyms_deinit(struct kallsyms *kallsyms);

/* The two steps of kallsyms_parse. Between them, the symbols are in the order of their lines. */
MUST_CHECK pconv_error *kallsyms_read(const struct kallsyms_file *file, struct kallsyms *kallsyms);
MUST_CHECK pconv_error *kallsyms_seal(struct kallsyms *kallsyms);
/* As kallsyms_read, for text that is already in `content`. */
MUST_CHECK pconv_error *kallsyms_add_lines(struct kallsyms *kallsyms);

/*
 * These load a `struct kallsyms` from a `struct kallsyms_file`. They are two, so that the cache can
 * hold both the real list and what stands in for it.
 */
extern const struct cache_kind kallsyms_kind, indexed_kallsyms_kind;

/* A hash of the names, states and addresses of the modules that are loaded; 0 for none. */
uint64_t kallsyms_modules_hash(void);
/* A number that changes when this machine's kallsyms may have. */
uint64_t kallsyms_host_version(void);

/* 0 if there is no such landmark. The list need not be sealed. */
uint64_t kallsyms_landmark(const struct kallsyms *kallsyms, const char *name);
/* 0 if there is no such symbol in the kernel itself. */
uint64_t kallsyms_address_of(const struct kallsyms *kallsyms, const char *name);

/* The number of the module in a file such as /lib/snd-pcm.ko.xz or "[snd_pcm]", or 0. */
uint32_t kallsyms_find_module(const struct kallsyms *kallsyms, const char *path);
