/*
 * The compilation units of one file's DWARF, indexed by address and read on first use.
 * Any number of threads may use it at once, each through a reader of its own.
 */
#pragma once

#include "symbols/cache.h"
#include "symbols/dwarf/function_names.h"
#include "symbols/dwarf/lines.h"
#include "symbols/dwarf/split.h"

#include <pthread.h>

struct function_index {
    struct range_map ranges;
    VEC(Dwarf_Off) dies;
    bool ready;
};

/* The functions of a unit's tree. */
struct unit_tree {
    Dwarf_Off die;
    const struct range_rules *rules;     /* for a split unit */
    struct function_index top_functions; /* those in no class or other function */
    struct function_index all_functions;
};

struct unit {
    pthread_mutex_t lock; /* held while a part is read; parts never change afterwards */
    bool lines_ready;
    struct line_table lines;
    struct unit_tree own;
    struct split_link link;
    struct split_half *split; /* NULL until it is looked for */
};

struct split_half {
    struct split_unit unit;
    struct unit_tree tree;
};

/* A unit's tree, as one reader sees it. */
struct unit_view {
    struct unit *unit;
    struct unit_tree *tree;
    Dwarf *dwarf;
};

struct split_handle {
    const struct unit *unit;
    struct dwarf_handle handle;
};

/* The file names of another unit, in which a function of the current one is declared. */
struct file_list {
    const Dwarf_CU *unit;
    struct line_table table;
};

struct dwarf_reader {
    struct dwarf_reader *next;
    struct dwarf_handle main, shared;
    TABLE(struct split_handle, unit) splits;
    TABLE(struct file_list, unit) file_lists;
    struct function_names names;
    struct die_walk walk;
};

struct dwarf_units {
    struct dwarf_image image;
    struct dwarf_image shared_image; /* what dwz moved to a file of its own */
    struct split_package package;
    struct range_map code;
    struct range_map unit_at;
    VEC(struct unit) units;
    pthread_mutex_t lock;
    struct dwarf_reader *idle_readers;
};

struct dwarf_files {
    const struct elf_file *main;
    const struct elf_file *shared; /* may be NULL */
};

/* Loads a `struct dwarf_units` from a `struct dwarf_files`. */
extern const struct cache_kind dwarf_units_kind;

/* Names that a reader finds live as long as the units. */
MUST_CHECK pconv_error *dwarf_reader_borrow(struct dwarf_units *units,
                                            struct dwarf_reader **reader);
void dwarf_reader_return(struct dwarf_units *units, struct dwarf_reader *reader);

/*
 * Reads the unit's line table and its top functions, unless that was done. Where the other half
 * of a split unit is not found, the view is of its skeleton.
 */
MUST_CHECK pconv_error *unit_prepare(struct dwarf_units *units, struct dwarf_reader *reader,
                                     struct unit *unit, const struct split_finder *finder,
                                     struct unit_view *view);

/* The offset of the subprogram that holds the address, or 0. */
MUST_CHECK pconv_error *unit_find_function(struct dwarf_units *units, struct dwarf_reader *reader,
                                           const struct unit_view *view, uint64_t address,
                                           Dwarf_Off *function);

/* Sets *path to NULL if the file is not known. `die` is a function of the view's unit. */
MUST_CHECK pconv_error *unit_find_defining_file(const struct dwarf_units *units,
                                                struct dwarf_reader *reader,
                                                const struct unit_view *view, const Dwarf_Die *die,
                                                struct defining_file file, const char **path);

typedef VEC(uint64_t) address_list;

/* Appends, in no order, every address at which the chain may change. The unit must not be split. */
MUST_CHECK pconv_error *unit_list_bounds(struct dwarf_units *units, struct unit *unit,
                                         address_list *bounds);
/* Frees what was read of the unit. No other thread may be using it. */
void unit_forget(struct unit *unit);
