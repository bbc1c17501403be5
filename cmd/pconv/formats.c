/* --list-formats */
#include "pconv/request.h"

#include <stdio.h>
#include <string.h>

static void start_format_line(const char *name, bool reads, bool writes, const char *description)
{
    printf("%-12s %-4s %-5s  %s", name, reads ? "read" : "", writes ? "write" : "", description);
}

static bool is_added(const pconv_options *options, const char *name)
{
    const pconv_format *added;
    for (size_t i = 0; (added = pconv_options_format(options, i)); i++)
        if (strcmp(added->name, name) == 0)
            return true;
    return false;
}

void list_formats(const pconv_options *options)
{
    const pconv_format *added;
    for (size_t i = 0; (added = pconv_options_format(options, i)); i++) {
        start_format_line(added->name, added->read, added->write, added->description);
        for (size_t j = 0;
             j < sizeof added->suffixes / sizeof *added->suffixes && added->suffixes[j]; j++)
            printf("%s%s", j ? " " : "; ", added->suffixes[j]);
        printf("\n");
    }
    const char *name, *suffix;
    for (size_t i = 0; (name = pconv_format_name(i)); i++) {
        if (is_added(options, name))
            continue;
        unsigned abilities = pconv_format_abilities(name);
        start_format_line(name, abilities & PCONV_FORMAT_READS, abilities & PCONV_FORMAT_WRITES,
                          pconv_format_description(name));
        for (size_t j = 0; (suffix = pconv_format_suffix(name, j)); j++)
            printf("%s%s", j ? " " : "; ", suffix);
        printf("\n");
    }
}
