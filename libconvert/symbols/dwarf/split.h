/*
 * Split DWARF: a unit whose tree is in a .dwo file or a .dwp package.
 *
 * libdw would open those files itself, unchecked, and before 0.191 it misreads them. So a split
 * unit is put together here as DWARF that stands alone: its own sections, and the addresses and
 * ranges that its skeleton points to.
 */
#pragma once

#include "symbols/dwarf/dies.h"
#include "symbols/dwarf/image.h"

#include <pthread.h>

/*
 * A skeleton is the stub that a split unit leaves in the binary. This is what it says of the rest.
 */
struct split_link {
    uint64_t id;
    const char *name;   /* NULL for a unit that is not split */
    const char *folder; /* may be NULL */
    uint64_t addresses_at, ranges_at, base;
};

struct split_link split_link_of(Dwarf_Die *skeleton);

/* Opens the candidates in turn, from 0. `link` is NULL for the package. */
struct split_finder {
    const void *context;
    /* Sets *exhausted after the last. *file may stay NULL before that. */
    pconv_error *(*open)(const void *context, const struct split_link *link, size_t number,
                         struct elf_file **file, bool *exhausted);
    /* Told of the file that is used. */
    pconv_error *(*use)(const void *context, const struct split_link *link,
                        const struct elf_file *file);
};

/* A program's .dwp. A zeroed one is not loaded. */
struct split_package {
    pthread_mutex_t lock;
    struct dwarf_image image;
    char *index;
    size_t index_size;
};

void split_package_deinit(struct split_package *package);

struct split_unit {
    struct dwarf_image image;
    Dwarf_Off die; /* 0 until it is found */
    struct range_rules ranges;
};

/* Leaves unit->die 0 if there is no file with the link's id. */
MUST_CHECK pconv_error *split_unit_load(struct split_unit *unit, const struct split_link *link,
                                        const struct dwarf_image *skeletons,
                                        struct split_package *package,
                                        const struct split_finder *finder);
