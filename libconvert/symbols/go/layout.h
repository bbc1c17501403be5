/* The parts of Go's table. load.c finds them, and look_up.c reads them. */
#pragma once

#include "base/cursor.h"
#include "symbols/go/table.h"

/* By the release that first wrote each. */
enum go_version {
    GO_1_16,
    GO_1_18,
    GO_1_20,
};

struct go_table {
    enum go_version version;
    size_t word, instruction; /* their sizes */
    uint64_t text;            /* what functions' offsets count from */
    uint64_t function_count;
    struct cursor names, units, files, values, functions;
    struct cursor inline_trees; /* empty if they were not found */
    char *content, *function_data;
    size_t bytes;
};
