/*
 * In an object file or a kernel module, the DWARF has zeros where addresses and offsets belong, and
 * relocations that say what a linker would put there.
 */
#pragma once

#include "symbols/elf/file.h"

/* False for an object file of a processor whose relocations are not known. */
bool relocation_is_possible(const struct elf_file *file);

/* Applies a section's relocations to its content. It does nothing in a file that is linked. */
MUST_CHECK pconv_error *relocation_apply(const struct elf_file *file,
                                         const struct elf_section *section, uint8_t *content,
                                         size_t size);
