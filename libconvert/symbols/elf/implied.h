/* The sections of a file that has lost its section headers, as far as its segments imply them. */
#pragma once

#include "symbols/elf/file.h"

/*
 * Each loaded segment becomes a .text, .data or .rodata. Within those lie, where they are found,
 * .dynamic, .dynsym, .dynstr, .gnu.version, .rela.dyn, .rela.plt, .plt, .eh_frame_hdr, .eh_frame
 * and .go.buildinfo. The .plt takes in the other sections of stubs.
 */
MUST_CHECK pconv_error *implied_add_sections(struct elf_file *file);
