/* From the names in symbol tables to the one name that a function has across builds. */
#pragma once

#include "base/text.h"

#define PLT_SUFFIX "@plt"

enum name_style {
    NAME_LINKER,   /* may be mangled, and carry a version or a compiler's suffixes */
    NAME_GO,       /* where main.cold is a function of its own */
    NAME_STUB,     /* a linker's name, then @plt */
    NAME_VERBATIM, /* already as it should be shown */
};

/* The length of the name without its symbol version and suffixes such as .cold or .isra.0. */
size_t name_stem_length(const char *name, enum name_style style);

/* Whether it starts like a name of C++, Rust, D or OCaml. */
bool name_looks_mangled(const char *name);

/* The length of the ending that marks a PLT stub, or 0. */
size_t name_stub_suffix_length(const char *name);

/* Appends the name demangled, or as it is if it does not parse. A stub's name ends in @plt. */
void name_add_demangled(struct text *text, const char *name);

/* Strips suffixes and demangles a name that another tool printed, perhaps partly demangled. */
void name_add_readable(struct text *text, const char *name);

/* Better candidates for the name of an address come first. */
enum alias_rank {
    ALIAS_GLOBAL,
    ALIAS_WEAK,
    ALIAS_OLD_VERSION,
    ALIAS_LOCAL,
    ALIAS_LABEL, /* has no size, or marks a section */
};

/* Whether `a` is the more public of two names for one address. The order is total. */
bool name_is_better_alias(const char *a, enum alias_rank a_rank, const char *b,
                          enum alias_rank b_rank);
