#include "common/arguments.h"
#include "common/endings.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FLAGS 128
#define FIRST_LONG_CODE 256
#define HELP_COLUMN 30

struct flag_list {
    struct flag flags[MAX_FLAGS];
    size_t count;
};

static int own_status(const struct command *command, int status)
{
    return command->is_wrapper ? EXIT_WRAPPER_FAILED : status;
}

/* Arguments may hold control characters. Making an error of the message escapes them. */
__attribute__((format(printf, 2, 0))) static void
start_complaint(const struct command *command, const char *format, va_list arguments)
{
    char raw[8192];
    vsnprintf(raw, sizeof raw, format, arguments);
    pconv_error *error = pconv_error_new(PCONV_ERROR_USAGE, raw);
    fprintf(stderr, "%s: %s", command->name, pconv_error_get_message(error));
    pconv_error_free(error);
}

void fail(const struct command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    start_complaint(command, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(own_status(command, EXIT_FAILED));
}

void fail_usage(const struct command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    start_complaint(command, format, arguments);
    va_end(arguments);
    fprintf(stderr, "; see %s --help\n", command->name);
    _Exit(own_status(command, EXIT_USAGE));
}

void exit_on_error(const struct command *command, pconv_error *error)
{
    if (!error)
        return;
    endings_yield();
    fflush(stdout);
    fprintf(stderr, "%s: %s\n", command->name, pconv_error_get_message(error));
    int status = pconv_error_get_code(error) == PCONV_ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
    pconv_error_free(error);
    exit(own_status(command, status));
}

void finish(const struct command *command, int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        exit(status);
    fail(command, "standard output: cannot write: %s", strerror(errno));
}

static void add_flag(struct flag_list *list, struct flag flag)
{
    if (list->count == MAX_FLAGS)
        abort();
    list->flags[list->count++] = flag;
}

static void gather_flags(const struct command *command, struct flag_list *list)
{
    for (const struct flag *flag = command->flags; flag->name; flag++)
        if (flag->help)
            add_flag(list, *flag);
    for (size_t i = 0;; i++) {
        const char *name =
            command->library_options ? command->library_options[i] : pconv_option_name(i);
        if (!name)
            break;
        struct flag option = {name, 0, pconv_option_argument(name), pconv_option_help(name)};
        for (const struct flag *flag = command->flags; flag->name; flag++)
            if (strcmp(flag->name, name) == 0)
                option.letter = flag->letter;
        add_flag(list, option);
    }
    add_flag(list, (struct flag){"help", 'h', NULL, "print this help"});
    add_flag(list, (struct flag){"version", 0, NULL, "print the version"});
}

static void print_help(const struct command *command, const struct flag_list *list)
{
    printf("%s\n", command->synopsis);
    for (const struct flag *flag = list->flags; flag < list->flags + list->count; flag++) {
        int width = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
        width += printf("--%s%s%s", flag->name, flag->argument ? " " : "",
                        flag->argument ? flag->argument : "");
        if (width >= HELP_COLUMN - 1)
            width = printf("\n") - 1;
        printf("%*s%s\n", HELP_COLUMN - width, "", flag->help);
    }
    printf("\n%s", command->epilogue);
}

static void take_flag(const struct command *command, const struct flag_list *list,
                      const struct flag *flag, pconv_options *options, void *context)
{
    if (strcmp(flag->name, "help") == 0) {
        print_help(command, list);
        finish(command, EXIT_SUCCESS);
    }
    if (strcmp(flag->name, "version") == 0) {
        printf("%s %s\n", command->name, pconv_version());
        finish(command, EXIT_SUCCESS);
    }
    if (flag->help != pconv_option_help(flag->name)) {
        command->take(context, flag->name, optarg);
        return;
    }
    exit_on_error(command, pconv_options_set(options, flag->name, optarg));
    if (command->notice)
        command->notice(context, flag->name, optarg);
}

/* A shortened name would stop working once a later release adds an option that starts the same. */
static bool is_spelled_out(const char *word, const struct flag *flag)
{
    size_t length = strlen(flag->name);
    return strncmp(word + 2, flag->name, length) == 0 && strchr("=", word[2 + length]);
}

void parse_arguments(const struct command *command, int count, char **words, pconv_options *options,
                     void *context)
{
    struct flag_list list = {.count = 0};
    gather_flags(command, &list);
    struct option long_options[MAX_FLAGS + 1] = {{0}};
    char letters[2 * MAX_FLAGS + 3] = "-:", *next_letter = letters + 2;
    *letters = command->is_wrapper ? '+' : '-';
    const struct flag *by_code[FIRST_LONG_CODE + MAX_FLAGS] = {0};
    for (size_t i = 0; i < list.count; i++) {
        const struct flag *flag = &list.flags[i];
        long_options[i] =
            (struct option){flag->name, flag->argument ? required_argument : no_argument, NULL,
                            FIRST_LONG_CODE + (int)i};
        by_code[FIRST_LONG_CODE + i] = flag;
        if (flag->letter) {
            by_code[(int)flag->letter] = flag;
            next_letter += sprintf(next_letter, "%c%s", flag->letter, flag->argument ? ":" : "");
        }
    }
    for (;;) {
        const char *word = words[optind];
        int code = getopt_long(count, words, letters, long_options, NULL);
        if (code < 0)
            break;
        if (code == 1)
            command->take(context, NULL, optarg);
        else if (code == ':')
            fail_usage(command, "%s needs a value", word);
        else if (!by_code[code] ||
                 (code >= FIRST_LONG_CODE && !is_spelled_out(word, by_code[code])))
            fail_usage(command, "there is no option %s", word);
        else
            take_flag(command, &list, by_code[code], options, context);
    }
    for (; optind < count; optind++)
        command->take(context, NULL, words[optind]);
}
