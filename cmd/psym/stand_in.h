/* What psym's command line needs when it stands in for another program. */
#pragma once

#include "common/arguments.h"

struct words {
    int count;
    char **items; /* ended by NULL; the first is the program's name */
};

/* Replaces each @FILE by the words in that file, as GNU's and LLVM's tools do. */
struct words expand_response_files(struct words words);

/*
 * The program that runs a stand-in chooses its arguments, so the user's own come from an
 * environment variable. This puts those in front of the others.
 */
struct words add_words_of_variable(struct words words, const char *variable);

/* Takes psym's options for finding symbols out of the words and PSYM_OPTIONS, and returns them. */
pconv_options *take_own_options(const struct command *command, struct words *words);
