#include "psym/filter.h"

#include "common/printing.h"
#include "psym/input.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* No frame's line is longer, and matching very long lines would be slow. */
#define LONGEST_LINE 8192

bool pattern_find(struct pattern *pattern, const char *line, regmatch_t groups[MOST_GROUPS])
{
    if (!pattern->is_compiled && regcomp(&pattern->compiled, pattern->text, REG_EXTENDED) != 0)
        allocated(NULL);
    pattern->is_compiled = true;
    return regexec(&pattern->compiled, line, MOST_GROUPS, groups, 0) == 0;
}

char *group_text(const char *line, regmatch_t group)
{
    return allocated(group.rm_so < 0
                         ? strdup("")
                         : strndup(line + group.rm_so, (size_t)(group.rm_eo - group.rm_so)));
}

uint64_t group_number(const char *line, regmatch_t group)
{
    return group.rm_so < 0 ? 0 : strtoull(line + group.rm_so, NULL, 16);
}

const pconv_frame *filter_look_up(struct filter *filter, struct module *module, uint64_t address)
{
    if (!module || !module->symbols)
        return NULL;
    module_look_up(filter->modules, module, &address, 1);
    const pconv_frame *frame = pconv_symbols_answer(module->symbols, 0)->frame;
    return frame && frame->function ? frame : NULL;
}

void print_place(const pconv_frame *frame, const char *separator)
{
    print_harmless(frame->function ? frame->function : "??");
    if (!frame->file)
        return;
    print(separator);
    print_harmless(frame->file);
    if (frame->line)
        printf(":%" PRIu32, frame->line);
    if (frame->line && frame->column)
        printf(":%" PRIu32, frame->column);
}

void print_annotated(const struct filter *filter, const char *line, const pconv_frame *frame)
{
    printf("%s in ", line);
    print_place(frame, " at ");
    while ((frame = frame->caller)) {
        printf("%s    inlined in ", filter->line_end);
        print_place(frame, " at ");
    }
}

static void take_line(void *context, const char *line, size_t length)
{
    struct filter *filter = context;
    size_t content = length - (line[length - 1] == '\n');
    bool has_return = content && line[content - 1] == '\r';
    content -= has_return;
    filter->line_end = has_return ? "\r\n" : "\n";
    bool is_printed = false;
    if (content < LONGEST_LINE && !memchr(line, '\0', content)) {
        char text[LONGEST_LINE];
        *(char *)mempcpy(text, line, content) = '\0';
        is_printed = filter_markup(filter, text) || filter_sanitizer_frame(filter, text) ||
                     filter_glibc_frame(filter, text) || filter_kernel_frame(filter, text);
    }
    size_t done = is_printed ? content : 0;
    fwrite_unlocked(line + done, 1, length - done, stdout);
}

void filter_standard_input(struct modules *modules, pconv_symbols *kernel, struct folders folders)
{
    struct filter filter = {modules, .kernel.symbols = kernel, .folders = folders};
    read_standard_input(modules->command, (struct line_handler){take_line, .context = &filter});
    filter_forget_kernel(&filter);
    filter_forget_markup(&filter);
}
