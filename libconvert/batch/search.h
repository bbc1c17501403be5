/* The inputs of --out-dir, and what tells them apart. */
#pragma once

#include "base/string_pool.h"
#include "base/vec.h"

struct found {
    char *path;
    char *identity;      /* absolute, and the same however the path is spelled */
    unsigned depth;      /* how many of that one's last parts name the output */
    unsigned shallowest; /* the same before it was told from the others */
    bool is_searched;
    int fault; /* the errno that kept a search from it, or 0 */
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
/* Whether its name says that it is a profile, so that it would be a loss to pass it over. */
bool found_claims_to_be_profile(const struct found *found);
