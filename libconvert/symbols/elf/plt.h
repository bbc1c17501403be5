/* The stubs through which a file calls into others. They have no symbols, so their code is read. */
#pragma once

#include "symbols/elf/file.h"
#include "symbols/symbol_table.h"

bool plt_is_stub_section(const struct elf_section *section);

/* Adds NAME@plt for each stub, on x86-64 and AArch64. The table keeps the names. */
MUST_CHECK pconv_error *plt_add_stubs(const struct elf_file *file, struct symbol_table *table);
