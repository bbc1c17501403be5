/*
 * The ledger is what --out-dir remembers between runs. For each output name, a small JSON file says
 * which input owns the name, and holds a stamp: a hash of the input's and the options' state. With
 * one file per name, batches can share a folder, and a kill loses only the running jobs.
 * docs/pipelines.md has the format.
 */
#pragma once

#include "base/string_list.h"
#include "base/text.h"
#include "batch/search.h"
#include "io/json.h"

/* A zeroed struct is closed. */
struct ledger_entry {
    const char *folder;
    const struct found *input;
    struct text output, path;
};

/*
 * Finds the name that the input has in the folder, or else the first that is free. Fails if that
 * would replace a file in `met`, which is from search_inputs.
 */
MUST_CHECK pconv_error *ledger_find(struct ledger_entry *entry, const char *folder,
                                    const struct found *input, const char *ending,
                                    const struct string_pool *met);
void ledger_entry_deinit(struct ledger_entry *entry);

/* Whether the outputs were made from this stamp, and are still as they were. */
bool ledger_is_current(const struct ledger_entry *entry, uint64_t stamp);
/* Also removes the parts of an earlier --split-by that were not made again, unless edited. */
MUST_CHECK pconv_error *ledger_record(const struct ledger_entry *entry, uint64_t stamp,
                                      const string_list *outputs);
/* Gives up a name under which nothing was ever written. */
void ledger_abandon(const struct ledger_entry *entry);

/* Whether the folder is, or was, the --out-dir of any batch. */
bool ledger_is_in(const char *folder);

/* Keeps the last record that it read, which may list thousands of parts. A zeroed one is ready. */
struct ledger_reader {
    struct text path;
    json_t *record, *parts;
};

/* Sets *input to the path from which a batch made `name`, a path under its folder; else to NULL. */
MUST_CHECK pconv_error *ledger_find_source(struct ledger_reader *reader, const char *folder,
                                           const char *name, const char **input);
void ledger_reader_deinit(struct ledger_reader *reader);

/* Appends facts that change whenever the file changes, or any file in the folder. */
void stamp_add_file(struct text *stamp, const char *path);
