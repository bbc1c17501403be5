/* Something that held code, as a recording identifies it. */
#pragma once

#include "base/build_id.h"

enum code_kind {
    CODE_ELF,
    CODE_ANONYMOUS, /* memory with no file: JIT code */
    CODE_VDSO,
    CODE_KERNEL,
    CODE_KERNEL_MODULE,
    CODE_KERNEL_SYMBOL, /* one function that the recording names itself, such as a BPF program */
    CODE_OPAQUE,        /* has no symbols anywhere: [vsyscall], a guest */
};

struct return_site {
    uint64_t offset;
    uint64_t uses; /* by the samples that were looked at */
};

/*
 * Offsets into it are file offsets for ELF files and the vDSO, distances from the anchor for the
 * kernel and from the start for a module, and plain addresses otherwise.
 */
struct mapped_file {
    const char *path;    /* without " (deleted)" */
    const char *symbol;  /* the kernel's anchor, or the name of a kernel symbol; else "" */
    uint64_t address;    /* of the anchor or of the module's start; 0 if hidden */
    uint64_t inode;      /* 0 if unknown */
    uint64_t generation; /* of the inode; 0 if unknown */
    uint64_t device;
    struct build_id build_id;
    uint32_t kind;              /* enum code_kind */
    uint32_t low_address_space; /* a vDSO below 4 GB, so perhaps that of a 32-bit process */

    uint64_t map_start, map_offset, map_size; /* of its largest mapping */
    uint64_t first_mapped;                    /* on the recording's clock */
    int64_t first_saved; /* the wall-clock time of the first maps file to list it, or 0 */
    int32_t pid;         /* the process that made that mapping */
    bool deleted;
    bool id_is_listed; /* read from the path when the recording ended, and not from the mapping */
    bool is_in_pieces; /* it is mapped at several offsets, so none may be a whole segment */

    /*
     * The return addresses in this file, as offsets. They serve to check a file that has no build
     * id to go by, and are filled in after the last sample. Until then `awaits_returns` is set, and
     * a file that is found for it is accepted only provisionally.
     */
    bool awaits_returns;
    const struct return_site *returns;
    size_t return_count;
};
