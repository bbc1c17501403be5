/*
 * LLVM's symbolizer markup. An element is {{{TAG:FIELD:...}}}. Those tagged module and mmap say
 * where files are loaded, and stay in the text. Those tagged bt, pc, data and symbol are replaced.
 */
#include "common/printing.h"
#include "psym/filter.h"
#include "psym/input.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MOST_FIELDS 8

struct markup_module {
    struct markup_module *next;
    uint64_t id;
    char *path, *build_id;
};

struct markup_mapping {
    struct markup_mapping *next;
    uint64_t start, size, module, address_in_file;
};

/* The first field is the tag. Missing fields are empty. */
struct element {
    const char *fields[MOST_FIELDS];
    int column; /* where it starts in its line */
};

void filter_forget_markup(struct filter *filter)
{
    for (struct markup_module *module; (module = filter->markup_modules); free(module)) {
        filter->markup_modules = module->next;
        free(module->path);
        free(module->build_id);
    }
    for (struct markup_mapping *mapping; (mapping = filter->markup_mappings); free(mapping))
        filter->markup_mappings = mapping->next;
}

static bool has(const struct element *element, size_t field, const char *text)
{
    return strcmp(element->fields[field], text) == 0;
}

static uint64_t number_in(const struct element *element, size_t field)
{
    return strtoull(element->fields[field], NULL, 0);
}

static void note_context(struct filter *filter, const struct element *element)
{
    if (has(element, 0, "reset")) {
        filter_forget_markup(filter);
    } else if (has(element, 0, "module") && has(element, 3, "elf")) {
        struct markup_module *module = allocated(malloc(sizeof *module));
        *module = (struct markup_module){filter->markup_modules, number_in(element, 1),
                                         allocated(strdup(element->fields[2])),
                                         allocated(strdup(element->fields[4]))};
        filter->markup_modules = module;
    } else if (has(element, 0, "mmap") && has(element, 3, "load")) {
        struct markup_mapping *mapping = allocated(malloc(sizeof *mapping));
        *mapping = (struct markup_mapping){filter->markup_mappings, number_in(element, 1),
                                           number_in(element, 2), number_in(element, 4),
                                           number_in(element, 6)};
        filter->markup_mappings = mapping;
    }
}

/* Returns the module that is loaded at the address, or NULL, and makes the address the file's. */
static struct module *place(struct filter *filter, uint64_t *address)
{
    const struct markup_mapping *mapping = filter->markup_mappings;
    while (mapping && *address - mapping->start >= mapping->size)
        mapping = mapping->next;
    const struct markup_module *module = mapping ? filter->markup_modules : NULL;
    while (module && module->id != mapping->module)
        module = module->next;
    if (!module)
        return NULL;
    *address += mapping->address_in_file - mapping->start;
    return modules_get(filter->modules, module->path, module->build_id);
}

static const pconv_frame *look_up(struct filter *filter, uint64_t address)
{
    struct module *module = place(filter, &address);
    return filter_look_up(filter, module, address);
}

static bool print_backtrace_frame(struct filter *filter, const struct element *element)
{
    uint64_t address = number_in(element, 2);
    const pconv_frame *innermost = look_up(filter, address - !has(element, 3, "pc"));
    for (const pconv_frame *frame = innermost; frame; frame = frame->caller) {
        if (frame != innermost)
            printf("%s%*s", filter->line_end, element->column, "");
        printf("#%" PRIu64 " 0x%" PRIx64 " in ", number_in(element, 1), address);
        print_place(frame, " ");
    }
    return innermost;
}

static bool print_name(char *name)
{
    if (name)
        print_harmless(name);
    bool has_name = name;
    free(name);
    return has_name;
}

/* Returns false, having printed nothing, for an element that is to stay as it is. */
static bool print_replacement(struct filter *filter, const struct element *element)
{
    uint64_t address = number_in(element, 1);
    if (has(element, 0, "bt"))
        return print_backtrace_frame(filter, element);
    if (has(element, 0, "symbol"))
        return print_name(allocated(pconv_demangle(element->fields[1])));
    if (has(element, 0, "data")) {
        struct module *module = place(filter, &address);
        return module && module->symbols &&
               print_name(
                   (char *)find_holder(filter->modules->command, module->symbols, address).name);
    }
    const pconv_frame *frame =
        has(element, 0, "pc") ? look_up(filter, address - has(element, 2, "ra")) : NULL;
    if (frame)
        print_place(frame, " ");
    return frame;
}

bool filter_markup(struct filter *filter, const char *line)
{
    const char *rest = line;
    for (const char *start, *end; (start = strstr(rest, "{{{")) && (end = strstr(start, "}}}"));) {
        char *content = allocated(strndup(start + 3, (size_t)(end - start - 3))),
             *unsplit = content;
        struct element element = {.column = (int)(start - line)};
        for (size_t i = 0; i < MOST_FIELDS; i++)
            element.fields[i] = unsplit ? strsep(&unsplit, ":") : "";
        printf("%.*s", (int)(start - rest), rest);
        rest = end + 3;
        note_context(filter, &element);
        if (!print_replacement(filter, &element))
            printf("%.*s", (int)(rest - start), start);
        free(content);
    }
    if (rest != line)
        print(rest);
    return rest != line;
}
