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
    pconv_processes processes; /* those of -p */
    int64_t milliseconds;      /* of --duration, or 0 */
    bool counts, lists, json, quiet, samples, leaves_runtimes;
};

/* These return the exit status. */
int record(const struct request *request);
int count(const struct request *request);
