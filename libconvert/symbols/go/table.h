/* Go's own table of functions, lines and inlined calls (.gopclntab), which stripping leaves.
 * Go 1.16 and later. */
#pragma once

#include "symbols/answers.h"
#include "symbols/elf/file.h"

/* Once loaded, any thread may read it. */
struct go_table;

bool go_is_in(const struct elf_file *file);

/* Leaves *table NULL for a file without Go in it. Destroy it whether or not this succeeds. */
MUST_CHECK pconv_error *go_table_create(const struct elf_file *file, struct go_table **table);
/* These two accept NULL. */
void go_table_destroy(struct go_table *table);
size_t go_table_bytes(const struct go_table *table);

#define GO_DEEPEST_CHAIN 64

/* Returns the depth of the chain, innermost first; 0 for an address outside Go's functions. */
size_t go_table_find_chain(const struct go_table *table, uint64_t address,
                           struct source_frame chain[GO_DEEPEST_CHAIN]);

struct extent go_table_function_at(const struct go_table *table, uint64_t address);

struct go_frame {
    int32_t size; /* by which the stack pointer has moved so far */
    uint64_t end; /* of the instructions for which that holds */
    bool is_outermost, switches_stacks;
};

bool go_table_describe_frame(const struct go_table *table, uint64_t address,
                             struct go_frame *frame);
