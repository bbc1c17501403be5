/* The functions in an ELF file's .symtab or .dynsym. */
#pragma once

#include "symbols/elf/file.h"
#include "symbols/symbol_table.h"

/* Fills and seals an empty table, from the best list that the file has. The table keeps the names.
 */
MUST_CHECK pconv_error *symtab_load(const struct elf_file *file, struct symbol_table *table);

/* Finds any symbol of .symtab by name. */
bool symtab_address_of(const struct elf_file *file, const char *name, uint64_t *address);
