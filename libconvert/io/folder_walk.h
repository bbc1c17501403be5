/* Walking a tree of folders with fts_read, in the order of names and through symbolic links. */
#pragma once

#include "base/common.h"

#include <fts.h>

static inline int walk_compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Returns NULL and sets errno if it fails. */
static inline FTS *walk_open(const char *path)
{
    return fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, walk_compare_names);
}

static inline void walk_close(FTS **walk)
{
    if (*walk)
        fts_close(*walk);
}
