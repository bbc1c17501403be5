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
    int64_t saved; /* the wall-clock time of the file that lists it, if it is from one */
};

/* A stretch of addresses, and what lay there. */
struct region {
    uint64_t start, end;
    uint64_t offset; /* into the file, at `start` */
    uint32_t file;
    uint32_t space; /* the one that mapped it, once the history is sealed */
};

struct listed_build_id {
    const char *path; /* pooled */

    struct build_id id;
    bool ambiguous; /* the path is listed with different ids */
};

struct file_table {
    struct string_pool strings;
    TABLE(struct mapped_file, low_address_space) files;
    TABLE(struct listed_build_id, path) listed_ids;
};

#define KERNEL_PATH "[kernel.kallsyms]"
#define MEMFD_PREFIX "/memfd:"
/* Of a file that is known by its build id alone. */
#define UNKNOWN_PATH "/[unknown]"

/* Tells what kind of code a mapping holds, and interns its file. */
MUST_CHECK pconv_error *file_table_add(struct file_table *table, const struct map_record *record,
                                       struct region *region);

/* A build id that the recording lists by path, apart from the mappings. */
MUST_CHECK pconv_error *file_table_list_build_id(struct file_table *table, const char *path,
                                                 bool in_kernel, const struct build_id *id);

/* Gives the listed build ids to their files. Nothing can be added afterwards. */
MUST_CHECK pconv_error *file_table_seal(struct file_table *table);

/* The kernel's own text, or NULL. */
const struct mapped_file *file_table_kernel(const struct file_table *table);

void file_table_deinit(struct file_table *table);
