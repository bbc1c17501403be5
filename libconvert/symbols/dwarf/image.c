#include "symbols/dwarf/image.h"

#include "base/pages.h"
#include "io/size_limits.h"
#include "symbols/elf/relocation.h"

#include <stdio.h>

#define PADDING 16 /* keeps sections aligned, and their last string terminated */

static const char *const section_names[DEBUG_SECTIONS] = {
    [DEBUG_INFO] = ".debug_info",         [DEBUG_ABBREV] = ".debug_abbrev",
    [DEBUG_STR] = ".debug_str",           [DEBUG_STR_OFFSETS] = ".debug_str_offsets",
    [DEBUG_ADDR] = ".debug_addr",         [DEBUG_RANGES] = ".debug_ranges",
    [DEBUG_RNGLISTS] = ".debug_rnglists", [DEBUG_LINE] = ".debug_line",
    [DEBUG_LINE_STR] = ".debug_line_str",
};

pconv_error *dwarf_image_init(struct dwarf_image *image, const struct elf_file *file,
                              const char *suffix)
{
    const struct elf_section *sources[DEBUG_SECTIONS];
    size_t offsets[DEBUG_SECTIONS], sizes[DEBUG_SECTIONS] = {0};
    *image = (struct dwarf_image){.size = PADDING, .machine = file->header.e_machine};
    for (size_t i = 0; i < DEBUG_SECTIONS; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s%s", section_names[i] + strlen(".debug_"), suffix);
        if ((sources[i] = elf_file_debug_section(file, name)))
            TRY(elf_section_size(file, sources[i], &sizes[i]));
        offsets[i] = image->size;
        image->size += (sizes[i] / PADDING + 1) * PADDING;
    }
    TRY(check_memory_limit(file->path, "its DWARF", image->size));
    TRY_ALLOC(image->bytes = pages_allocate(image->size));
    for (size_t i = 0; i < DEBUG_SECTIONS; i++) {
        if (sources[i]) {
            TRY(elf_section_read(file, sources[i], image->bytes + offsets[i], sizes[i]));
            TRY(relocation_apply(file, sources[i], image->bytes + offsets[i], sizes[i]));
        }
        image->sections[i] = cursor_over(image->bytes + offsets[i], sizes[i], file->swap);
    }
    return NULL;
}

void dwarf_image_deinit(struct dwarf_image *image)
{
    pages_free(image->bytes, image->size);
    *image = (struct dwarf_image){0};
}

pconv_error *dwarf_handle_open(struct dwarf_handle *handle, const struct dwarf_image *image)
{
    if (!image->sections[DEBUG_INFO].left && !image->sections[DEBUG_STR].left)
        return NULL;
    struct synthetic_section sections[DEBUG_SECTIONS];
    for (size_t i = 0; i < DEBUG_SECTIONS; i++)
        sections[i] = (struct synthetic_section){section_names[i], image->sections[i]};
    TRY(synthetic_elf_open(&handle->elf, image->machine, image->sections[DEBUG_INFO].swap, sections,
                           DEBUG_SECTIONS));
    handle->dwarf = dwarf_begin_elf(handle->elf.elf, DWARF_C_READ, NULL);
    return NULL;
}

void dwarf_handle_close(struct dwarf_handle *handle)
{
    dwarf_end(handle->dwarf);
    synthetic_elf_close(&handle->elf);
    handle->dwarf = NULL;
}
