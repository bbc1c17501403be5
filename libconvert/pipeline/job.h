#pragma once

#include "formats/format.h"

struct destination {
    char *path;
    const struct format *format;
    enum compression compression;
};

struct pconv_job {
    const pconv_options *options;
    pconv_cache *cache; /* or NULL */
    string_list inputs;
    VEC(struct destination) destinations;
    pconv_progress_fn *on_progress;
    void *progress_context;
};
