/*
 * Keeps each mapped binary open, because it may be gone by the time the recording is converted: its
 * container may end, or `go run` may delete it. Those that were sampled, and that no path of this
 * machine leads to, are enclosed in the recording.
 */
#pragma once

#include "base/table.h"
#include "record/code_pages.h"
#include "record/enclosures.h"
#include "symbols/elf/file.h"

#include "process/history.h"
#include "record/python/build.h"

struct held_range {
    uint64_t start, size;
};

struct held_file {
    uint64_t inode, generation;
    uint32_t path, recorded_id; /* in the pool of strings */

    uint64_t first_mapped; /* on the monotonic clock; 0 if before the recording */
    struct build_id found_id;
    int fd, debug_fd; /* or -1 */
    struct stat status;
    bool is_go;
    struct python_build *python; /* or NULL */
    bool is_foreign; /* it belongs to another root, or had been deleted when it was met */
    VEC(struct held_range) ranges; /* at which it was mapped */
    bool has_more_ranges;
};

/* A zeroed one is empty. */
struct held_files {
    TABLE(struct held_file, recorded_id) files;
    struct string_pool strings;
    VEC(int) roots; /* the other roots that processes have had */
    size_t held_count;
};

/* Sets *file, which is valid until the next call, unless the mapping is of no file. */
MUST_CHECK pconv_error *held_files_note(struct held_files *held, const struct map_record *map,
                                        const struct held_file **file);
/* Until the end, only the foreign ones are enclosed. */
MUST_CHECK pconv_error *held_files_enclose(struct held_files *held, const struct code_pages *pages,
                                           bool is_end, struct enclosures *enclosures);
void held_files_deinit(struct held_files *held);

/* Opens the very file that a running process has mapped, or sets *file to NULL. */
MUST_CHECK pconv_error *open_mapped_file(const struct map_record *map, struct elf_file **file);
