/* A map that is printed repeatedly holds either what is new since the last print, or everything. */
#pragma once

#include "formats/bpftrace/dump.h"

enum prints_kind {
    PRINTS_ADD_UP, /* there is one, or the map was cleared between them */
    PRINTS_REPEAT,
    PRINTS_UNCLEAR,
};

struct prints {
    enum prints_kind kind;
    size_t count;
    size_t last_start, last_end; /* the entries of the last whole print */
    bool are_guessed;            /* nothing but a key that comes again says where one starts */
};

MUST_CHECK pconv_error *prints_judge(const struct bpftrace_dump *dump, const struct map *map,
                                     struct prints *prints);
