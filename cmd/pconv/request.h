/* What pconv's command line asks for. */
#pragma once

#include "common/arguments.h"

struct request {
    const struct command *command;
    pconv_options *options;
    const char **inputs, **outputs;
    size_t input_count, output_count;
    const char *format, *out_dir, *batch;
    bool quiet, verbose, lists_formats;
};

/* These return the exit status. */
int run_one(struct request *request);
int run_batch(const struct request *request);

/* Exits if a glob after --diff seems to have put old runs among the inputs. */
void refuse_glob_after_diff(const struct request *request, char **words);

void list_formats(const pconv_options *options);
