/* The functions in an ELF file's .symtab or .dynsym. */
#pragma once

#include "symbols/elf/file.h"
#include "symbols/symbol_table.h"

/* Adds those of the section of this type, if there is one. The table keeps the names. */
MUST_CHECK pconv_error *symtab_add_functions(const struct elf_file *file, uint32_t section_type,
                                             struct symbol_table *table);

/* Finds any symbol of .symtab by name. */
bool symtab_address_of(const struct elf_file *file, const char *name, uint64_t *address);
