/* The options that say how a profile is shown. */
#pragma once

#include "base/string_list.h"

enum weighting {
    WEIGH_PERIOD,
    WEIGH_SAMPLES,
};

enum grouping {
    GROUP_BY_COMM,
    GROUP_BY_PROCESS,
    GROUP_BY_THREAD,
    GROUP_BY_NOTHING
};

enum row_key {
    BY_FUNCTION,
    BY_LINE,
    BY_FILE,
    BY_MODULE,
    BY_THREAD,
    BY_ADDRESS
};

enum row_order {
    SORT_BY_SELF,
    SORT_BY_TOTAL,
    SORT_BY_NAME
};

/* A zeroed struct holds the defaults. */
struct render_options {
    unsigned weight;   /* enum weighting */
    unsigned group_by; /* enum grouping */
    bool lines, normalize;

    /* For tables and source listings. */
    unsigned by;   /* enum row_key */
    unsigned sort; /* enum row_order */
    unsigned limit;
    string_list source_paths;
    char *peek;
    bool full_names;

    /* For pictures. */
    char *title, *subtitle, *min_width;
    unsigned width, colors;
    bool inverted, reverse, flamechart;
};
