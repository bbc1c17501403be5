/*
 * The index of one ELF file: its symbols, its PLT stubs and its inline chains. A binary and its
 * debug file have one each, so either can be indexed without the other.
 */
#pragma once

#include "symbols/index/chain_table.h"
#include "symbols/index/folder.h"
#include "symbols/source.h"

/* All of it lies in the body. If that is empty, there is no index. */
struct file_index {
    struct index_body body;
    uint64_t base; /* as elf_file_base gives it */
    struct symbol_table symbols, stubs;
    struct chain_table chains; /* empty if the file has no DWARF */
};

/* Sets up the other members from the body, and empties the body if it is malformed. */
void file_index_unpack(struct file_index *index);

struct indexed_file {
    const struct elf_file *file;
    const struct elf_file *shared; /* the DWARF that it shares with other files, or NULL */
    bool has_dwarf;
};

/* Sets *index, which the source then holds, if the file has an index or one is due. Else NULL. */
MUST_CHECK pconv_error *file_index_hold(struct symbol_source *source, struct indexed_file indexed,
                                        const struct file_index **index);

/* The same for the source's build id, when no file of that build is at hand. */
MUST_CHECK pconv_error *file_index_hold_by_id(struct symbol_source *source,
                                              const struct file_index **index);
