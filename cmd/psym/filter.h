/*
 * --filter copies a log and names the frames in it. Each kind of log has a function that is offered
 * every line, and prints the line if it can name a frame there. Any other line is copied as it is.
 */
#pragma once

#include "psym/modules.h"
#include "psym/words.h"

#include <regex.h>

/* Where kernel modules are looked for. */
struct folders {
    const char **paths;
    size_t count;
};

/* `kernel` has the symbols for oopses, and may be NULL. */
void filter_standard_input(struct modules *modules, pconv_symbols *kernel, struct folders folders);

/* The rest is for the kinds of logs. */

struct filter {
    struct modules *modules;
    const char *line_end; /* that the log uses, for lines that are added */

    bool follows_signal; /* the last frame of a backtrace was a signal's trampoline */

    struct module kernel;
    struct folders folders;
    char *release;    /* of the kernel, as the log states it; or NULL */
    char *last_exact; /* the frame at which the kernel last said that it stopped; or NULL */
    struct kernel_module *kernel_modules;

    struct markup_module *markup_modules;
    struct markup_mapping *markup_mappings;
};

/* The line has no line end. These print none after its last line, and return whether they printed.
 */
bool filter_sanitizer_frame(struct filter *filter, const char *line);
bool filter_glibc_frame(struct filter *filter, const char *line);
bool filter_kernel_frame(struct filter *filter, const char *line);
bool filter_markup(struct filter *filter, const char *line);

void filter_forget_kernel(struct filter *filter);
void filter_forget_markup(struct filter *filter);

/* An extended regular expression that is compiled on first use. */
struct pattern {
    const char *text;
    bool is_compiled;
    regex_t compiled;
};

#define MOST_GROUPS 8

bool pattern_find(struct pattern *pattern, const char *line, regmatch_t groups[MOST_GROUPS]);
/* The caller frees the copy, which is empty for a group that took no part in the match. */
char *group_text(const char *line, regmatch_t group);
/* The group's value as a hexadecimal number, or 0. */
uint64_t group_number(const char *line, regmatch_t group);

/* NULL if the module is missing, or has no name for the address. */
const pconv_frame *filter_look_up(struct filter *filter, struct module *module, uint64_t address);

/* Prints "FUNCTION", then the separator and "FILE:LINE:COLUMN" as far as they are known. */
void print_place(const pconv_frame *frame, const char *separator);
/* Prints the line, the frame after it, and a line for each function that the frame is inlined in.
 */
void print_annotated(const struct filter *filter, const char *line, const pconv_frame *frame);
