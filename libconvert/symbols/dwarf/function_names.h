/* The names of functions, from their DIEs. For one thread and one libdw handle. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "symbols/answers.h"
#include "symbols/dwarf/dies.h"

/* The file that defines a function, by its number in the line table of some unit. */
struct defining_file {
    Dwarf_CU *unit; /* NULL if it is not stated */
    uint64_t number;
};

struct named_die {
    const void *die;

    const char *name;
    uint32_t start_line;
    enum name_style style;
    struct defining_file home;
};

/* Where a DIE's children are listed. */
struct family {
    const void *parent;

    size_t first_child, children;
};

struct child {
    uint64_t offset;
    Dwarf_Die die;
};

/* Remembers what it has found. A zeroed one is empty. */
struct function_names {
    TABLE(struct named_die, die) named;
    TABLE(struct family, parent) families;
    VEC(struct child) children;
    struct arena qualified;
};

/*
 * Sets the frame's name, style and start line for a subprogram or an inlined call: its linkage
 * name, else its name qualified by the scopes around its declaration.
 */
MUST_CHECK pconv_error *function_names_describe(struct function_names *names, Dwarf_Die *die,
                                                struct source_frame *frame,
                                                struct defining_file *home);

/* Leaves it empty and usable. */
void function_names_deinit(struct function_names *names);
