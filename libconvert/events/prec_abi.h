/*
 * What prec adds to a perf.data, in places that perf skips. docs/recording.md describes the layout.
 * Each tag ends in the version of what follows it.
 */
#pragma once

#include <stdint.h>

/* The annex follows a sample's last field. Each of its parts has a tag, a size and a content. */
#define ANNEX_TAG_SIZE 4
#define ANNEX_SPARSE_STACK "STK1"
#define ANNEX_PYTHON_FRAMES "PYF1"

/* A sparse copy reads as this where a word was left out. It is neither an address nor zero. */
#define OMITTED_WORD UINT64_C(1)

/* The feature section that holds copies of files. perf numbers its own features from 1 up. */
#define FEATURE_ENCLOSURES 63
#define ENCLOSURES_TAG "PRECENC1"

enum enclosure_role {
    ENCLOSED_BINARY = 1,
    ENCLOSED_DEBUG_FILE,
    ENCLOSED_JITDUMP,
    ENCLOSED_PERF_MAP,
};

/* It is followed by the file's path, and then by its content as one zstd frame. */
struct enclosure_head {
    uint64_t packed_size, size;
    int64_t modified;
    uint64_t inode;
    uint32_t role;
    union {
        uint32_t pid;        /* of the process that wrote a JIT's file */
        uint32_t generation; /* of a binary's inode, or 0 if unknown */
    };
    uint32_t path_size, build_id_size;
    uint8_t build_id[24];
};
