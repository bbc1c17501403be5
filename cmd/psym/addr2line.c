/* Stands in for GNU addr2line: the same flags, and the same output, which perf parses. */
#include "common/printing.h"
#include "psym/psym.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct manner {
    const char *file, *section;
    bool addresses, demangle, functions, inlines, pretty, basenames;
    int digits; /* the width of a printed address */
};

static const struct command addr2line = {.name = "psym --addr2line"};

static const char help[] =
    "usage: addr2line [OPTION]... [ADDRESS]...\n"
    "psym, standing in for GNU addr2line. Without addresses it reads them from standard input.\n"
    "  -e, --exe FILE       the ELF file; a.out by default\n"
    "  -a, --addresses      print each address first\n"
    "  -f, --functions      print function names\n"
    "  -C, --demangle       demangle function names\n"
    "  -i, --inlines        also print the callers that a function is inlined in\n"
    "  -p, --pretty-print   print one line for each frame\n"
    "  -s, --basenames      print file names without their folders\n"
    "  -j, --section NAME   treat addresses as offsets into this section\n"
    "-b, -r and -R are accepted and change nothing.\n";

static void print_frame(const struct manner *manner, const pconv_frame *frame)
{
    if (manner->functions) {
        print_harmless(frame->function ? frame->function : "??");
        print(manner->pretty ? " at " : "\n");
    }
    const char *slash = frame->file && manner->basenames ? strrchr(frame->file, '/') : NULL;
    print_harmless(slash ? slash + 1 : frame->file ? frame->file : "??");
    print(":");
    if (frame->line)
        print_decimal(frame->line);
    else
        print("?");
    if (frame->line && frame->discriminator)
        printf(" (discriminator %" PRIu32 ")", frame->discriminator);
    print("\n");
}

/*
 * perf sends a line with a comma after each address, and takes the "??" answer to it as the end of
 * the inline chain. So a line that is not an address needs an answer too.
 */
static void print_answer(const void *context, const struct query *query, const pconv_answer *answer)
{
    const struct manner *manner = context;
    if (manner->addresses)
        printf("0x%0*" PRIx64 "%s", manner->digits, query->address, manner->pretty ? ": " : "\n");
    if (!answer || !answer->frame) {
        print(!manner->functions ? "??:0\n" : manner->pretty ? "?? ??:0\n" : "??\n??:0\n");
        return;
    }
    print_frame(manner, answer->frame);
    for (const pconv_frame *frame = answer->frame->caller; frame && manner->inlines;
         frame = frame->caller) {
        if (manner->pretty)
            print(" (inlined by) ");
        print_frame(manner, frame);
    }
}

static void read_flags(struct manner *manner, int count, char **words)
{
    static const struct option flags[] = {
        {"addresses", no_argument, NULL, 'a'},
        {"target", required_argument, NULL, 'b'},
        {"demangle", optional_argument, NULL, 'C'},
        {"exe", required_argument, NULL, 'e'},
        {"functions", no_argument, NULL, 'f'},
        {"inlines", no_argument, NULL, 'i'},
        {"pretty-print", no_argument, NULL, 'p'},
        {"basenames", no_argument, NULL, 's'},
        {"section", required_argument, NULL, 'j'},
        {"recurse-limit", no_argument, NULL, 'R'},
        {"no-recurse-limit", no_argument, NULL, 'r'},
        {"recursion-limit", no_argument, NULL, 'R'},
        {"no-recursion-limit", no_argument, NULL, 'r'},
        {"addr2line", no_argument, NULL, 'r'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {0},
    };
    for (int code; (code = getopt_long(count, words, ":ab:Ce:fHhij:pRrsVv", flags, NULL)) >= 0;) {
        manner->addresses |= code == 'a';
        manner->demangle |= code == 'C';
        manner->functions |= code == 'f';
        manner->inlines |= code == 'i';
        manner->pretty |= code == 'p';
        manner->basenames |= code == 's';
        manner->file = code == 'e' ? optarg : manner->file;
        manner->section = code == 'j' ? optarg : manner->section;
        if (code == '?' || code == ':')
            fail_usage(&addr2line, code == '?' ? "there is no option %s" : "%s needs a value",
                       words[optind - 1]);
        if (strchr("vV", code))
            printf("psym %s, as GNU addr2line\n", pconv_version());
        if (strchr("hH", code))
            print(help);
        if (strchr("vVhH", code))
            finish(&addr2line, EXIT_SUCCESS);
    }
}

static bool is_32_bit_elf(const char *path)
{
    const size_t class_at = 4;
    char identity[5] = {0};
    FILE *file = fopen(path, "rbe");
    bool is_read = file && fread(identity, sizeof identity, 1, file) == 1;
    if (file)
        fclose(file);
    return is_read && identity[class_at] == 1;
}

int addr2line_main(struct words words)
{
    struct manner manner = {.file = "a.out"};
    pconv_options *options = take_own_options(&addr2line, &words);
    read_flags(&manner, words.count, words.items);
    pconv_symbols *symbols;
    exit_on_error(&addr2line,
                  pconv_options_set(options, "no-demangle", manner.demangle ? "false" : "true"));
    exit_on_error(&addr2line, pconv_symbols_open_elf(options, NULL, manner.file, &symbols));
    manner.digits = is_32_bit_elf(manner.file) ? 8 : 16;
    struct style style = {&addr2line, print_answer, &manner, .word_per_line = true};
    if (manner.section)
        exit_on_error(&addr2line, pconv_symbols_find_section(symbols, manner.section, &style.base));
    if (optind < words.count)
        answer_words(symbols, &style, words.items + optind, (size_t)(words.count - optind));
    else
        answer_standard_input(symbols, &style);
    pconv_symbols_free(symbols);
    pconv_options_free(options);
    finish(&addr2line, EXIT_SUCCESS);
}
