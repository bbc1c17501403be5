/* Finds the inputs of --out-dir, and gives each a distinct name. */
#pragma once

#include "base/string_pool.h"
#include "base/vec.h"

struct found {
    char *path;
    char *identity;      /* absolute, and the same however the path is spelled */
    unsigned depth;      /* how many of the last parts of `identity` name the output */
    unsigned shallowest; /* the depth before any clash with another input */
    bool is_searched;
    int fault; /* why it could not be searched, as an errno; or 0 */
};

typedef VEC(struct found) found_list;

/*
 * Searches folders, but not `out_dir`; where that is the one given, names that end in `ending` are
 * left out. So are the outputs of other batches. `met` gets every file that was given or come upon,
 * even one that is left out.
 */
MUST_CHECK pconv_error *search_inputs(const char *const *inputs, size_t count, const char *out_dir,
                                      const char *ending, found_list *list,
                                      struct string_pool *met);
bool search_has_met(const struct string_pool *met, const char *path);
void found_list_deinit(found_list *list);

/* The last `depth` parts of its identity; NULL if there are fewer. */
const char *found_name(const struct found *found, unsigned depth);
/* Whether its name looks like a profile's, so that skipping it silently would be wrong. */
bool found_claims_to_be_profile(const struct found *found);
