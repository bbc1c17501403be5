/*
 * A back end answers for one way in which symbols are stored. The code that opens a source chooses
 * one, and fills in the members of the source that it reads. source.h describes the operations.
 */
#pragma once

#include "symbols/source.h"

struct back_end {
    /* It is given ascending addresses, to which the source has already translated the offsets. */
    pconv_error *(*look_up)(const struct symbol_source *source, const uint64_t *addresses,
                            size_t count, struct answers *answers);

    /* These two are NULL in a back end that never has anything to give. */
    pconv_error *(*enumerate)(const struct symbol_source *source, struct enumeration *enumeration);
    pconv_error *(*read_code)(const struct symbol_source *source, uint64_t address, size_t size,
                              struct code_window *window);
    /* May be NULL, or give nothing, to leave it to the source's symbol table. */
    struct extent (*function_at)(const struct symbol_source *source, uint64_t address);
};

extern const struct back_end no_back_end, single_name_back_end, symbol_table_back_end,
    dwarf_back_end, indexed_back_end, go_back_end, jit_back_end;
