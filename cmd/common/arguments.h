/* Command lines: a command's own flags, and the library's options by their names. */
#pragma once

#include <libconvert/libconvert.h>
#include <stdbool.h>

enum exit_status {
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_RULE_HELD = 3,
    EXIT_WRAPPER_FAILED = 125,
};

struct flag {
    const char *name;
    char letter;          /* or 0 */
    const char *argument; /* NULL for a switch */
    const char *help;     /* NULL for a library option that only gains a letter here */
};

struct command {
    const char *name;
    const char *synopsis; /* what --help prints before the options */
    const char *epilogue;
    const struct flag *flags;           /* ended by one without a name */
    const char *const *library_options; /* those it takes, ended by NULL; NULL for all */
    /* Gets each of the command's own flags by name, and each operand with a NULL name. */
    void (*take)(void *context, const char *name, const char *value);
    /* Is told of each library option too, once that is set. May be NULL. */
    void (*notice)(void *context, const char *name, const char *value);
    /* It runs another command, so its own failures use a status that commands seldom do. */
    bool is_wrapper;
};

/* Exits after --help, --version and wrong usage. */
void parse_arguments(const struct command *command, int count, char **words, pconv_options *options,
                     void *context);

/* These print one line on standard error and exit. */
__attribute__((noreturn, format(printf, 2, 3))) void fail_usage(const struct command *command,
                                                                const char *format, ...);
__attribute__((noreturn, format(printf, 2, 3))) void fail(const struct command *command,
                                                          const char *format, ...);
void exit_on_error(const struct command *command, pconv_error *error);

/* Exits with `status`, or with a failure if standard output could not be written. */
__attribute__((noreturn)) void finish(const struct command *command, int status);
