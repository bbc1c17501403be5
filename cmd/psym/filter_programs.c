/* The frames that programs print: the sanitizers' reports, and glibc's backtrace_symbols. */
#include "common/printing.h"
#include "psym/filter.h"

#include <stdlib.h>
#include <string.h>

#define HEX "0x[0-9a-f]+"
#define PAGE_MASK UINT64_C(0xfff)

static void print_sanitizer_frames(const struct filter *filter, const char *line, int kept,
                                   const char *module_and_offset, const pconv_frame *frame)
{
    /* ThreadSanitizer prints no address, and no "in". A summary names only the innermost frame. */
    bool is_summary = strstr(line, "SUMMARY: ");
    bool has_address = memmem(line, (size_t)kept, " 0x", 3);
    for (const char *before = ""; frame; frame = is_summary ? NULL : frame->caller) {
        printf("%s%.*s %s", before, kept, line, has_address || is_summary ? "in " : "");
        print_place(frame, " ");
        if (!frame->file)
            printf(" %s", module_and_offset);
        before = filter->line_end;
    }
}

/* "#3 0x55d1 (/bin/app+0x11d1) (BuildId: 93ac)". The offset already points into the call. */
bool filter_sanitizer_frame(struct filter *filter, const char *line)
{
    static struct pattern start = {"#[0-9]+( " HEX ")?|SUMMARY: [A-Za-z]+Sanitizer: [^(]*[^ (]"},
                          ending = {"\\(([^()]+)\\+(" HEX ")\\)( \\(BuildId: ([0-9a-f]+)\\))? *$"};
    regmatch_t number[MOST_GROUPS], groups[MOST_GROUPS];
    if (!strstr(line, "+0x") || !pattern_find(&start, line, number) ||
        !pattern_find(&ending, line, groups) || groups[0].rm_so < number[0].rm_eo)
        return false;
    char *path = group_text(line, groups[1]), *build_id = group_text(line, groups[4]);
    const pconv_frame *frame = filter_look_up(filter, modules_get(filter->modules, path, build_id),
                                              group_number(line, groups[2]));
    if (frame)
        print_sanitizer_frames(filter, line, number[0].rm_eo, line + groups[0].rm_so, frame);
    free(path);
    free(build_id);
    return frame;
}

/* Without a symbol's name, the offset counts from where the file is loaded. */
static bool find_in_file(const struct filter *filter, struct module *module, const char *place,
                         uint64_t loaded_at, uint64_t *address)
{
    *address = *place ? strtoull(place + 1, NULL, 16) : loaded_at;
    if (!*place || *place == '+')
        return true;
    struct places places =
        find_places(filter->modules->command, module->symbols, place, strlen(place));
    size_t fitting = 0;
    /* A file is loaded at the start of a page, so both addresses have to end alike. */
    for (size_t i = 0; i < places.count; i++)
        if (!((places.addresses[i] ^ loaded_at) & PAGE_MASK)) {
            *address = places.addresses[i];
            fitting++;
        }
    free(places.addresses);
    return fitting == 1;
}

/* Such a log has no build ids, so the code at each address is all that can expose a rebuilt file.
 */
static const pconv_frame *name_return_address(struct filter *filter, struct module *module,
                                              const char *place, uint64_t loaded_at)
{
    uint64_t address;
    pconv_return_kind kind = PCONV_RETURN_NONE;
    bool is_found = find_in_file(filter, module, place, loaded_at, &address);
    if (is_found)
        exit_on_error(filter->modules->command,
                      pconv_symbols_classify_return(module->symbols, address, &kind));
    bool is_exact = is_found && (filter->follows_signal || kind == PCONV_RETURN_FROM_SIGNAL);
    filter->follows_signal = kind == PCONV_RETURN_FROM_SIGNAL;
    if (!is_exact && kind == PCONV_RETURN_NONE && !module->has_misfit) {
        module->has_misfit = true;
        pconv_error *path = pconv_error_new(PCONV_ERROR_INPUT, module->path);
        if (!filter->modules->quiet)
            fprintf(stderr,
                    "warning: %s is not used from here on: a return address in the log follows no "
                    "call in it, so it may be another build\n",
                    pconv_error_get_message(path));
        pconv_error_free(path);
    }
    return module->has_misfit ? NULL : filter_look_up(filter, module, address - !is_exact);
}

/* "./app(main+0x1d) [0x55d1]", "./app(+0x11d1)[0x55d1]", or for a fixed address "./app[0x4011d1]".
 */
bool filter_glibc_frame(struct filter *filter, const char *line)
{
    static struct pattern frame_line = {"([^][ \t()]+)(\\(([^ ()]*\\+(0|" HEX "))?\\) ?)?\\[(" HEX
                                        ")\\] *$"};
    regmatch_t groups[MOST_GROUPS];
    if (!strstr(line, "[0x") || !pattern_find(&frame_line, line, groups))
        return false;
    char *path = group_text(line, groups[1]), *place = group_text(line, groups[3]);
    struct module *module = strncmp(path, "linux-vdso", strlen("linux-vdso")) == 0
                                ? NULL
                                : modules_get(filter->modules, path, "");
    const pconv_frame *frame = NULL;
    if (module && module->symbols)
        frame = name_return_address(filter, module, place, group_number(line, groups[5]));
    else
        filter->follows_signal = strstr(place, "sigreturn");
    if (frame)
        print_annotated(filter, line, frame);
    free(path);
    free(place);
    return frame;
}
