/*
 * The folder of indexes. An index holds what was learned from some files, in a form that needs no
 * parsing. This file stores and checks those bytes, and knows nothing of what they mean.
 *
 * Building an index takes longer than one conversion, and many builds are seen only once. So the
 * first run that wants one leaves a small mark under its name, and the second run builds it.
 *
 * An index is read whole and checked against its checksum before any of it is used, so nothing that
 * happens to the folder afterwards can matter. docs/symbols.md describes it for users.
 */
#pragma once

#include "base/build_id.h"
#include "base/text.h"
#include "symbols/elf/file.h"

/* Any thread may use it. */
struct index_folder {
    const char *path; /* NULL if no indexes are kept */
    uint64_t limit;
    uint64_t run;     /* tells this run's marks from those of earlier runs */
    unsigned threads; /* that may build an index */
    bool must_build;  /* build now, and fail if that cannot be done */
};

#define MOST_INDEXED_FILES 2

struct index_request {
    const char *kind;         /* a word for the file's name */
    struct build_id build_id; /* may be empty */
    uint64_t key;             /* a hash of whatever else the content depends on */
    /* The index is used only while these have the bytes that it was built from. Either may be NULL.
     */
    const struct elf_file *files[MOST_INDEXED_FILES];
    pconv_error *(*build)(const void *context, struct text *body);
    const void *context;
};

/* Aligned to 8 bytes. A zeroed body is empty. */
struct index_body {
    uint8_t *bytes;
    size_t size;
};

void index_body_deinit(struct index_body *body);

/*
 * Reads the index, or builds it if that is due. Otherwise the body stays empty. It fails only with
 * must_build, since the caller can always read the files itself.
 */
MUST_CHECK pconv_error *index_folder_get(const struct index_folder *folder,
                                         const struct index_request *request,
                                         struct index_body *body);

/* Reads the largest index of a build, for when none of its files are at hand. There may be none. */
MUST_CHECK pconv_error *index_folder_find(const struct index_folder *folder, const char *kind,
                                          const struct build_id *id, struct index_body *body);

/* trim.c: removes the indexes that were used longest ago, until the folder is within its limit. */
void index_folder_trim(const struct index_folder *folder);

/* Ends the name of every index and mark. Other files in the folder are left alone. */
#define INDEX_ENDING ".pconv-index"
