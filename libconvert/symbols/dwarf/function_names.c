#include "symbols/dwarf/function_names.h"

#include "base/sort.h"

/* A bound on nesting, which damaged input could make circular. */
#define MAX_SCOPES 64

static Dwarf_Die declaration_of(Dwarf_Die die)
{
    for (int hops = 0; hops < MAX_REFERENCES && die_move_to_origin(&die);)
        hops++;
    return die;
}

static pconv_error *family_of(struct function_names *names, Dwarf_Die *parent,
                              struct family *family)
{
    uint32_t id = table_find(&names->families, &parent->addr);
    if (id != NO_ID) {
        *family = names->families.items[id];
        return NULL;
    }
    *family = (struct family){parent->addr, names->children.count, 0};
    Dwarf_Die child;
    for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child))
        TRY(vec_push(&names->children, (struct child){dwarf_dieoffset(&child), child}));
    family->children = names->children.count - family->first_child;
    return table_intern(&names->families, family, &id);
}

/* DIEs do not point to their parents, so this descends from the unit by offset. Outermost first. */
static pconv_error *find_ancestors(struct function_names *names, Dwarf_Die *die,
                                   Dwarf_Die ancestors[MAX_SCOPES], size_t *count)
{
    Dwarf_Die scope;
    uint64_t offset = dwarf_dieoffset(die);
    *count = 0;
    if (!dwarf_diecu(die, &scope, NULL, NULL))
        return NULL;
    while (*count < MAX_SCOPES) {
        struct family family;
        TRY(family_of(names, &scope, &family));
        const struct child *children =
            family.children ? &names->children.items[family.first_child] : NULL;
        size_t before = count_up_to(children, family.children, sizeof *children, offset);
        if (!before || children[before - 1].offset == offset)
            break;
        ancestors[(*count)++] = scope = children[before - 1].die;
    }
    return NULL;
}

/* NULL for a scope that is no part of a name, such as a block. */
static const char *scope_name(Dwarf_Die *scope, const char *member)
{
    const char *name = die_inherited_text(scope, DW_AT_name);
    switch (dwarf_tag(scope)) {
    case DW_TAG_namespace:
        return name ? name : "(anonymous namespace)";
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return name ? name : starts_with(member, "operator()") ? "{lambda}" : "{unnamed type}";
    case DW_TAG_enumeration_type:
    case DW_TAG_module:
    case DW_TAG_subprogram:
        return name;
    default:
        return NULL;
    }
}

static pconv_error *qualify(struct function_names *names, Dwarf_Die declaration, const char **name)
{
    const char *parts[MAX_SCOPES] = {*name}; /* innermost first */
    size_t part_count = 1, depth;
    Dwarf_Die ancestors[MAX_SCOPES];
    TRY(find_ancestors(names, &declaration, ancestors, &depth));
    for (int steps = 1; depth && steps < MAX_SCOPES; steps++) {
        Dwarf_Die scope = ancestors[--depth];
        const char *part = scope_name(&scope, parts[part_count - 1]);
        if (part)
            parts[part_count++] = part;
        /* A scope that is defined apart from its declaration belongs where it was declared. */
        declaration = declaration_of(scope);
        if (declaration.addr != scope.addr)
            TRY(find_ancestors(names, &declaration, ancestors, &depth));
    }
    if (part_count == 1)
        return NULL;
    AUTO_FREE struct text joined = {0};
    while (part_count--)
        text_format(&joined, "%s%s", parts[part_count], part_count ? "::" : "");
    TRY(text_error(&joined));
    TRY_ALLOC(*name = arena_copy(&names->qualified, joined.data, joined.size));
    return NULL;
}

static int language_of(Dwarf_Die *die)
{
    Dwarf_Die unit;
    return dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

static pconv_error *name_die(struct function_names *names, Dwarf_Die *die, struct named_die *named)
{
    Dwarf_Attribute attribute;
    named->start_line = (uint32_t)attribute_number(die_inherited(die, DW_AT_decl_line, &attribute));
    if (die_inherited(die, DW_AT_decl_file, &attribute))
        named->home = (struct defining_file){attribute.cu, attribute_number(&attribute)};
    named->style = NAME_LINKER;
    if ((named->name = die_inherited_text(die, DW_AT_linkage_name)) ||
        (named->name = die_inherited_text(die, DW_AT_MIPS_linkage_name)))
        return NULL;
    named->style = NAME_VERBATIM;
    named->name = die_inherited_text(die, DW_AT_name);
    Dwarf_Die declaration = declaration_of(*die);
    int language = language_of(&declaration);
    bool has_scopes = language != DW_LANG_Go && language != DW_LANG_C89 && language != DW_LANG_C &&
                      language != DW_LANG_C99 && language != DW_LANG_C11;
    return named->name && has_scopes ? qualify(names, declaration, &named->name) : NULL;
}

pconv_error *function_names_describe(struct function_names *names, Dwarf_Die *die,
                                     struct source_frame *frame, struct defining_file *home)
{
    /* All inlined calls of a function share its abstract instance, and so one entry. */
    Dwarf_Die function;
    if (!die_follow(die, DW_AT_abstract_origin, &function))
        function = *die;
    uint32_t id = table_find(&names->named, &function.addr);
    if (id == NO_ID) {
        struct named_die named = {.die = function.addr};
        TRY(name_die(names, &function, &named));
        TRY(table_intern(&names->named, &named, &id));
    }
    frame->name = names->named.items[id].name;
    frame->style = names->named.items[id].style;
    frame->start_line = names->named.items[id].start_line;
    *home = names->named.items[id].home;
    return NULL;
}

void function_names_deinit(struct function_names *names)
{
    table_deinit(&names->named);
    table_deinit(&names->families);
    free(names->children.items);
    arena_deinit(&names->qualified);
    *names = (struct function_names){0};
}
