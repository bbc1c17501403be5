/* What each part of a map's keys is: as --bpf-key says, or as all its keys together show. */
#pragma once

#include "base/table.h"
#include "formats/bpftrace/dump.h"
#include "formats/bpftrace/key.h"

enum role {
    ROLE_LABEL,
    ROLE_PID,
    ROLE_TID,
    ROLE_CPU,
    ROLE_COMM,
    ROLE_STACK,
    ROLE_FUNCTION,
};

struct column {
    enum role role;
    const char *name;   /* NULL unless the user or a record gives one */
    int64_t for_kernel; /* votes that its stacks are the kernel's, minus votes against */
    bool is_side_given;

    /* What the keys have here. */
    bool has_stacks, has_texts, has_numbers, has_other_than_ids, has_long_texts;
    bool has_words, has_addresses, has_code, may_be_code, has_other_than_code;
};

struct column_text {
    uint32_t column, text;
};

struct columns {
    VEC(struct column) list;
    bool is_given; /* by --bpf-key */
    bool all_fit;
    struct string_pool texts;
    TABLE(struct column_text, text) seen; /* in keys whose commas leave no doubt */
};

void columns_deinit(struct columns *columns);

/* The list is --bpf-key's, or NULL. It is used only if every key fits it. */
MUST_CHECK pconv_error *columns_find(struct columns *columns, const struct bpftrace_dump *dump,
                                     const struct map *map, const char *list);

/* Splits a key that columns_find has seen into one terminated piece for each column, or into none
 * if it does not fit. */
MUST_CHECK pconv_error *columns_split(const struct columns *columns,
                                      const struct bpftrace_dump *dump, uint32_t text,
                                      struct key *key);

/* The first with this role, or NULL. */
const struct column *columns_with_role(const struct columns *columns, enum role role);

/* A text that reads like a C function's name, though a comm could too; or NULL. */
struct column *columns_likely_function(struct columns *columns);

/* Call it again after making a column the function. */
void columns_infer_roles(struct columns *columns);
