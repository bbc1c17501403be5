/* What prec's command line asks for. */
#pragma once

#include "common/arguments.h"

#include <sys/types.h>

struct request {
    const struct command *command;
    pconv_options *options;
    pconv_sampling sampling;
    char *events;
    const char **outputs;
    char **words; /* the command to run, ended by NULL */
    size_t output_count, word_count;
    pid_t pid;
    bool counts, lists, json, quiet, samples;
};

/* These return the exit status. */
int record(const struct request *request);
int count(const struct request *request);
