/* Collects compressed copies of files in a temporary file, for the end of the recording. */
#pragma once

#include "base/build_id.h"
#include "base/vec.h"
#include "events/prec_abi.h"
#include "record/packer.h"

#include <sys/stat.h>

struct enclosure {
    enum enclosure_role role;
    int pid;          /* of the process that wrote a JIT's file */
    const char *path; /* as the process saw it; it is borrowed until the copying is done */
    struct build_id id;
    uint32_t generation; /* of a binary's inode, as its mapping has it */
    struct stat status;  /* a binary is dropped if it differs from this by the end of its copy */
    int fd;
};

/* A zeroed one is empty. */
struct enclosures {
    VEC(struct enclosure) queue;
    size_t next;             /* the one that is being copied */
    uint64_t copied, packed; /* of that one */
    ZSTD_CCtx *packer;
    bool has_spool;
    int spool;
    uint64_t size; /* of the finished part of the spool, which is the feature section */
};

/* Takes over the descriptor. */
MUST_CHECK pconv_error *enclosures_add(struct enclosures *enclosures, struct enclosure enclosure,
                                       int *fd);
/* Reads about that many bytes of the files that are waiting. */
MUST_CHECK pconv_error *enclosures_copy(struct enclosures *enclosures, uint64_t budget);

static inline bool enclosures_are_waiting(const struct enclosures *enclosures)
{
    return enclosures->next < enclosures->queue.count;
}

void enclosures_deinit(struct enclosures *enclosures);
