/* The values of all options. Each room gets only its own part; options.c names and parses them. */
#pragma once

#include "base/parallel.h"
#include "ingest/options.h"
#include "symbols/options.h"
#include "transform/options.h"
#include "views/options.h"

#include <libconvert/options.h>

enum split_key {
    SPLIT_NOT,
    SPLIT_BY_PID,
    SPLIT_BY_COMM,
    SPLIT_BY_EVENT
};

/* A zeroed struct holds the defaults; an unset string is NULL. */
struct pconv_options {
    struct reading_options reading;
    struct sample_filter_options samples;
    struct symbol_options symbols;
    struct filter_options filters;
    struct render_options render;

    char *from, *start_time, *report;
    VEC(struct pconv_format *) formats; /* that a program or a plug-in added */
    unsigned split_by;                  /* enum split_key */
    string_list bases, rules;
    bool strict;
    unsigned jobs;
};

/* How many threads may work at once. */
static inline unsigned options_threads(const pconv_options *options)
{
    return options->jobs ? MIN(options->jobs, MAX_THREADS) : parallel_default_threads();
}

/* For the public functions, which take NULL for the defaults. */
static inline const pconv_options *options_or_defaults(const pconv_options *options)
{
    static const pconv_options defaults;
    return options ? options : &defaults;
}
