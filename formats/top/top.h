#pragma once

#include "formats/format.h"
#include "views/ranking.h"

static inline enum row_key top_row_key(const struct render_options *options)
{
    return options->lines && options->by == BY_FUNCTION ? BY_LINE : options->by;
}

const char *top_key_name(enum row_key by);

/* Appends "cpu-clock: 1.2 s in 4,800 samples", without a line end. */
void top_add_headline(struct text *text, const pconv_profile *view);
