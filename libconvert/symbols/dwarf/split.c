#include "symbols/dwarf/split.h"

/* The columns of a package's index that matter, in DWARF 5 and in GNU's version 2. */
enum {
    COLUMN_INFO = 1,
    COLUMN_ABBREV = 3,
    COLUMN_STR_OFFSETS = 6,
    COLUMN_RNGLISTS = 8
};

/*
 * Reads the id that pairs a skeleton with its split unit. It avoids dwarf_cu_info, which would make
 * libdw search for the .dwo file by itself.
 */
static uint64_t unit_id(Dwarf_Die *root)
{
    Dwarf_Die ignored;
    Dwarf_Half version;
    uint64_t id = 0;
    if (dwarf_hasattr(root, DW_AT_GNU_dwo_id))
        return die_number(root, DW_AT_GNU_dwo_id);
    dwarf_cu_die(root->cu, &ignored, &version, NULL, NULL, NULL, &id, NULL);
    return id;
}

struct split_link split_link_of(Dwarf_Die *skeleton)
{
    Dwarf_Attribute attribute;
    struct split_link link = {0};
    if (!dwarf_attr(skeleton, DW_AT_dwo_name, &attribute) &&
        !dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute))
        return link;
    link.name = dwarf_formstring(&attribute);
    link.folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    link.id = unit_id(skeleton);
    link.addresses_at = die_number(
        skeleton, dwarf_hasattr(skeleton, DW_AT_addr_base) ? DW_AT_addr_base : DW_AT_GNU_addr_base);
    link.ranges_at = die_number(skeleton, DW_AT_GNU_ranges_base);
    dwarf_formaddr(dwarf_attr(skeleton, DW_AT_low_pc, &attribute), &link.base);
    return link;
}

void split_package_deinit(struct split_package *package)
{
    dwarf_image_deinit(&package->image);
    free(package->index);
    package->index = NULL;
}

static pconv_error *load_package(struct split_package *package, const struct split_finder *finder)
{
    bool exhausted = false;
    for (size_t number = 0; !package->index && !exhausted; number++) {
        SCOPED(elf_file_close) struct elf_file *file = NULL;
        TRY(finder->open(finder->context, NULL, number, &file, &exhausted));
        const struct elf_section *index = file ? elf_file_debug_section(file, "cu_index") : NULL;
        if (!index)
            continue;
        pconv_error *error = dwarf_image_init(&package->image, file, ".dwo");
        if (!error)
            error = elf_section_load(file, index, &package->index, &package->index_size);
        if (error)
            split_package_deinit(package);
        TRY(error ? error : finder->use(finder->context, NULL, file));
    }
    return NULL;
}

/* The unit's row in the index, from 1; 0 if it has none. Leaves the cursor after the hash table. */
static uint32_t find_row(struct cursor *index, uint32_t slots, uint64_t id)
{
    const uint8_t *ids = cursor_take_array(index, slots, 8),
                  *rows = cursor_take_array(index, slots, 4);
    uint64_t mask = slots - 1, slot = id & mask, step = (id >> 32 & mask) | 1;
    for (uint32_t tries = 0; !index->overrun && tries < slots;
         tries++, slot = (slot + step) & mask) {
        uint32_t row = load_u32(rows + 4 * slot, index->swap);
        if (!row || load_u64(ids + 8 * slot, index->swap) == id)
            return row;
    }
    return 0;
}

static void cut_from_package(const struct split_package *package, uint64_t id,
                             struct dwarf_image *image)
{
    struct cursor index =
        cursor_over(package->index, package->index_size, package->image.sections[DEBUG_INFO].swap);
    bool is_standard = cursor_u16(&index) == 5;
    cursor_u16(&index);
    uint32_t columns = cursor_u32(&index), units = cursor_u32(&index),
             row = find_row(&index, cursor_u32(&index), id);
    const uint8_t *kinds = cursor_take_array(&index, columns, 4);
    const uint8_t *offsets = cursor_take_array(&index, (uint64_t)units * columns, 4),
                  *sizes = cursor_take_array(&index, (uint64_t)units * columns, 4);
    if (index.overrun || !row || row > units)
        return;
    *image = (struct dwarf_image){.machine = package->image.machine,
                                  .sections[DEBUG_STR] = package->image.sections[DEBUG_STR]};
    for (size_t column = 0; column < columns; column++) {
        uint32_t kind = load_u32(kinds + 4 * column, index.swap);
        int section = kind == COLUMN_INFO                      ? DEBUG_INFO
                      : kind == COLUMN_ABBREV                  ? DEBUG_ABBREV
                      : kind == COLUMN_STR_OFFSETS             ? DEBUG_STR_OFFSETS
                      : kind == COLUMN_RNGLISTS && is_standard ? DEBUG_RNGLISTS
                                                               : -1;
        if (section < 0)
            continue;
        size_t cell = 4 * ((size_t)(row - 1) * columns + column);
        struct cursor all = package->image.sections[section];
        cursor_take(&all, load_u32(offsets + cell, index.swap));
        image->sections[section] = cursor_split(&all, load_u32(sizes + cell, index.swap));
    }
}

/* Joins the image to its skeleton, and finds its root if it has the link's id. */
static pconv_error *link_unit(struct split_unit *unit, const struct split_link *link,
                              const struct dwarf_image *skeletons)
{
    struct cursor *sections = unit->image.sections;
    sections[DEBUG_ADDR] = skeletons->sections[DEBUG_ADDR];
    cursor_take(&sections[DEBUG_ADDR], link->addresses_at);
    /* libdw gives the positions 0 and 1 special meanings, so shift the section to avoid them. */
    const size_t lead = 8;
    struct cursor ranges = skeletons->sections[DEBUG_RANGES];
    if (ranges.left)
        sections[DEBUG_RANGES] = cursor_over(ranges.at - lead, ranges.left + lead, ranges.swap);
    unit->ranges =
        (struct range_rules){sections[DEBUG_RNGLISTS], link->ranges_at + lead, link->base};

    SCOPED(dwarf_handle_close) struct dwarf_handle handle = {0};
    TRY(dwarf_handle_open(&handle, &unit->image));
    Dwarf_CU *each = NULL;
    Dwarf_Die root;
    while (handle.dwarf && !unit->die &&
           dwarf_get_units(handle.dwarf, each, &each, NULL, NULL, &root, NULL) == 0)
        if (dwarf_tag(&root) == DW_TAG_compile_unit && unit_id(&root) == link->id)
            unit->die = dwarf_dieoffset(&root);
    return NULL;
}

pconv_error *split_unit_load(struct split_unit *unit, const struct split_link *link,
                             const struct dwarf_image *skeletons, struct split_package *package,
                             const struct split_finder *finder)
{
    dwarf_image_deinit(&unit->image);
    pthread_mutex_lock(&package->lock);
    pconv_error *error = load_package(package, finder);
    if (package->index)
        cut_from_package(package, link->id, &unit->image);
    pthread_mutex_unlock(&package->lock);
    TRY(error);
    TRY(link_unit(unit, link, skeletons));
    bool exhausted = false;
    for (size_t number = 0; !unit->die && !exhausted; number++) {
        SCOPED(elf_file_close) struct elf_file *file = NULL;
        TRY(finder->open(finder->context, link, number, &file, &exhausted));
        if (!file)
            continue;
        dwarf_image_deinit(&unit->image);
        TRY(dwarf_image_init(&unit->image, file, ".dwo"));
        TRY(link_unit(unit, link, skeletons));
        if (unit->die)
            TRY(finder->use(finder->context, link, file));
    }
    return NULL;
}
