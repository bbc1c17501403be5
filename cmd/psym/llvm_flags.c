#include "common/printing.h"
#include "psym/input.h"
#include "psym/llvm.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "usage: llvm-symbolizer [OPTION]... [REQUEST]...\n"
    "psym, standing in for llvm-symbolizer. Without requests it reads them from standard input.\n"
    "A request is [CODE|DATA] [FILE|BUILDID:HEX] ADDRESS.\n"
    "  -e, --obj FILE, --build-id HEX   the file of all requests\n"
    "  -a, --addresses                  print each address first\n"
    "  -p, --pretty-print               print one line for each frame\n"
    "  -s, --basenames                  print file names without their folders\n"
    "  --no-demangle, --no-inlines, --verbose, --functions=linkage|short|none\n"
    "  --output-style=LLVM|GNU|JSON, --adjust-vma=OFFSET, --print-source-context-lines=N\n"
    "  --debug-file-directory=DIR, --dwp=FILE, --debuginfod, --filter-markup\n"
    "The manual is psym(1).\n";

struct parsing {
    const struct command *command;
    struct llvm_manner *manner;
    pconv_options *options;
    char **next;      /* the word after the flag */
    const char *flag; /* without its dashes */
    size_t length;    /* of its name */
};

/* Whether the flag is one of these names, which are separated by spaces. */
static bool is(const struct parsing *parsing, const char *names)
{
    for (size_t length; *names; names += length + (names[length] == ' '))
        if ((length = strcspn(names, " ")) == parsing->length &&
            memcmp(names, parsing->flag, length) == 0)
            return true;
    return false;
}

/* What follows the flag's "=", or NULL. */
static const char *joined_value(const struct parsing *parsing)
{
    return parsing->flag[parsing->length] == '=' ? parsing->flag + parsing->length + 1 : NULL;
}

static const char *value_of(struct parsing *parsing)
{
    if (!joined_value(parsing) && !*parsing->next)
        fail_usage(parsing->command, "--%s needs a value", parsing->flag);
    return joined_value(parsing) ? joined_value(parsing) : *parsing->next++;
}

static unsigned choose(const struct parsing *parsing, const char *value, const char *const words[3])
{
    for (unsigned i = 0; i < 3; i++)
        if (strcmp(value, words[i]) == 0)
            return i;
    fail_usage(parsing->command, "--%.*s takes %s, %s or %s", (int)parsing->length, parsing->flag,
               words[0], words[1], words[2]);
}

static uint64_t number_of(struct parsing *parsing)
{
    char *end;
    const char *value = value_of(parsing);
    uint64_t number = strtoull(value, &end, 0);
    if (*end || !*value)
        fail_usage(parsing->command, "'%s' is not a number", value);
    return number;
}

static void set_option(const struct parsing *parsing, const char *name, const char *value)
{
    exit_on_error(parsing->command, pconv_options_set(parsing->options, name, value));
}

/* LLVM passes over a folder that is not there, and psym's own option would refuse it. */
static void add_debug_folder(const struct parsing *parsing, const char *path, bool is_file)
{
    char *real = realpath(path, NULL);
    if (real)
        set_option(parsing, "debug-dir", is_file ? dirname(real) : real);
    free(real);
}

static bool take_flag(struct parsing *parsing)
{
    struct llvm_manner *manner = parsing->manner;
    const char *joined = joined_value(parsing);
    bool is_off = joined && (strcmp(joined, "false") == 0 || strcmp(joined, "0") == 0);
    if (is(parsing, "e exe obj"))
        manner->file = value_of(parsing);
    else if (is(parsing, "build-id"))
        manner->build_id = value_of(parsing);
    else if (is(parsing, "a addresses print-address"))
        manner->addresses = true;
    else if (is(parsing, "s basenames"))
        manner->basenames = true;
    else if (is(parsing, "p pretty-print"))
        manner->pretty = true;
    else if (is(parsing, "verbose"))
        manner->verbose = true;
    else if (is(parsing, "filter-markup"))
        manner->filters = true;
    else if (is(parsing, "i inlines inlining no-inlines"))
        manner->no_inlines = is_off || is(parsing, "no-inlines");
    else if (is(parsing, "C demangle no-demangle"))
        set_option(parsing, "no-demangle", is_off || is(parsing, "no-demangle") ? "true" : "false");
    else if (is(parsing, "f functions"))
        manner->names = choose(parsing, joined ? joined : "linkage",
                               (const char *[]){"linkage", "short", "none"});
    else if (is(parsing, "output-style"))
        manner->style = choose(parsing, value_of(parsing), (const char *[]){"LLVM", "GNU", "JSON"});
    else if (is(parsing, "adjust-vma"))
        manner->adjustment = number_of(parsing);
    else if (is(parsing, "print-source-context-lines"))
        manner->context_lines = number_of(parsing);
    else if (is(parsing, "debug-file-directory fallback-debug-path dwp"))
        add_debug_folder(parsing, value_of(parsing), is(parsing, "dwp"));
    else if (is(parsing, "no-debuginfod"))
        set_option(parsing, "debuginfod", "false");
    else if (is(parsing, "default-arch dsym-hint cache-size"))
        value_of(parsing);
    else if (is(parsing, "v version")) {
        printf("psym %s, as llvm-symbolizer\n", pconv_version());
        finish(parsing->command, EXIT_SUCCESS);
    } else if (is(parsing, "h help")) {
        print(help);
        finish(parsing->command, EXIT_SUCCESS);
    } else
        return is(parsing, "llvm-symbolizer color dia relative-address relativenames "
                           "untag-addresses no-untag-addresses use-symbol-table");
    return true;
}

/* getopt cannot read these flags: a long one may have one dash, and a short one an "=". */
int llvm_read_flags(const struct command *command, struct words words, struct llvm_manner *manner,
                    pconv_options *options)
{
    struct parsing parsing = {command, manner, options, words.items + 1};
    int operands = 0;
    for (char *word; (word = *parsing.next++);) {
        if (*word != '-') {
            words.items[operands++] = word;
            continue;
        }
        parsing.flag = word + 1 + (word[1] == '-');
        parsing.length = strcspn(parsing.flag, "=");
        if (take_flag(&parsing))
            continue;
        /* Otherwise it can only be several letters, as in -fip. */
        for (parsing.length = 1; *parsing.flag; parsing.flag++)
            if (word[1] == '-' || !take_flag(&parsing))
                fail_usage(command, "there is no option %s", word);
    }
    return operands;
}
