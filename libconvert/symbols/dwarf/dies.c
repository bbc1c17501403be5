#include "symbols/dwarf/dies.h"

pconv_error *die_walk_start(struct die_walk *walk, const Dwarf_Die *root)
{
    walk->path.count = 0;
    walk->enter = true;
    return vec_push(&walk->path, *root);
}

pconv_error *die_walk_next(struct die_walk *walk, Dwarf_Die **die)
{
    Dwarf_Die next;
    bool enter = walk->enter;
    walk->enter = false;
    if (enter && dwarf_child(vec_last(&walk->path), &next) == 0) {
        TRY(vec_push(&walk->path, next));
        *die = vec_last(&walk->path);
        return NULL;
    }
    for (; walk->path.count > 1; walk->path.count--) {
        *die = vec_last(&walk->path);
        if (dwarf_siblingof(*die, &next) == 0) {
            **die = next;
            return NULL;
        }
    }
    *die = NULL;
    return NULL;
}

struct die_ranges die_ranges_of(Dwarf_Die *die, const struct range_rules *rules)
{
    Dwarf_Attribute attribute;
    Dwarf_Die root;
    Dwarf_Half version;
    uint8_t offset_size;
    if (!rules || !dwarf_attr(die, DW_AT_ranges, &attribute) ||
        !dwarf_cu_die(die->cu, &root, &version, NULL, NULL, &offset_size, NULL, NULL))
        return (struct die_ranges){.die = die};
    uint64_t position = 0;
    if (attribute.form == DW_FORM_rnglistx) {
        uint64_t header_size = offset_size == 8 ? 20 : 12;
        struct cursor offsets = rules->lists;
        cursor_take(&offsets, header_size);
        cursor_take_array(&offsets, attribute_number(&attribute), offset_size);
        position = header_size + cursor_word(&offsets, offset_size);
    } else if (attribute.form == DW_FORM_sec_offset) {
        /* Read as plain data, so that libdw does not check it against a skeleton. */
        attribute.form = offset_size == 8 ? DW_FORM_data8 : DW_FORM_data4;
        attribute.code = DW_AT_byte_size;
        position = attribute_number(&attribute) + (version < 5 ? rules->old_lists_at : 0);
    }
    const ptrdiff_t finished = 1;
    return (struct die_ranges){
        die, position && position < PTRDIFF_MAX ? (ptrdiff_t)position : finished, rules->base};
}

bool die_follow(Dwarf_Die *die, unsigned reference, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr(die, reference, &attribute))
        return false;
    /* libdw 0.188 would look for these in the same file. It gets GNU's form of the same thing
     * right. */
    if (attribute.form == DW_FORM_ref_sup4 || attribute.form == DW_FORM_ref_sup8)
        attribute.form = DW_FORM_GNU_ref_alt;
    return dwarf_formref_die(&attribute, target) != NULL;
}

bool die_move_to_origin(Dwarf_Die *die)
{
    Dwarf_Die origin;
    if (!die_follow(die, DW_AT_abstract_origin, &origin) &&
        !die_follow(die, DW_AT_specification, &origin))
        return false;
    *die = origin;
    return true;
}

Dwarf_Attribute *die_inherited(Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute)
{
    Dwarf_Die holder = *die;
    for (int hops = 0; !dwarf_attr(&holder, name, attribute); hops++)
        if (hops == MAX_REFERENCES || !die_move_to_origin(&holder))
            return NULL;
    return attribute;
}
