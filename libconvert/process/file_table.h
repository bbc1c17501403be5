/* The distinct files that a recording's processes and kernel mapped. */
#pragma once

#include "base/string_pool.h"
#include "base/table.h"
#include "process/mapped_file.h"

/* A mapping, as the kernel reports it. */
struct map_record {
    uint64_t time;
    int32_t pid;
    bool in_kernel;
    uint64_t start, size, offset;
    const char *path;
    const char *symbol; /* set only for a function that the recording names itself */
    uint64_t device, inode, generation;
    struct build_id build_id;
    int64_t saved; /* if it comes from a saved maps file, that file's wall-clock time */
};

/* A range of addresses, and the part of a file that was mapped there. */
struct region {
    uint64_t start, end;
    uint64_t offset; /* into the file, at `start` */
    uint32_t file;
    uint32_t space; /* the address space that mapped it; set when the history is sealed */
};

static inline uint64_t region_offset_of(const struct region *region, uint64_t address)
{
    return address - region->start + region->offset;
}

struct listed_build_id {
    const char *path; /* pooled */

    struct build_id id;
    bool ambiguous; /* the path is listed with different ids */
};

/* The file that was mapped last under a path on a device. */
struct newest_file {
    const char *path;
    uint64_t device;

    const struct mapped_file *file;
};

struct file_table {
    struct string_pool strings;
    TABLE(struct mapped_file, low_address_space) files;
    TABLE(struct listed_build_id, path) listed_ids;
    TABLE(struct newest_file, device) newest; /* only for sealing */
};

#define KERNEL_PATH "[kernel.kallsyms]"
#define MEMFD_PREFIX "/memfd:"
/* The path given to a file that is known only by its build id. */
#define UNKNOWN_PATH "/[unknown]"

/* Classifies the mapping's file, interns it, and fills in the region. */
MUST_CHECK pconv_error *file_table_add(struct file_table *table, const struct map_record *record,
                                       struct region *region);

/* Adds a build id from the recording's list of paths and ids, as opposed to a mapping's own. */
MUST_CHECK pconv_error *file_table_list_build_id(struct file_table *table, const char *path,
                                                 bool in_kernel, const struct build_id *id);

/* Gives the listed build ids to their files. Nothing can be added afterwards. */
MUST_CHECK pconv_error *file_table_seal(struct file_table *table);

/* The kernel's own text, or NULL. */
const struct mapped_file *file_table_kernel(const struct file_table *table);

void file_table_deinit(struct file_table *table);

/* Whether a mapping with this path is of memory that no file backs. */
bool path_is_anonymous(const char *path);
