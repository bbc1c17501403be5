/* The entries of bpftrace's maps, as its text or its JSON has them. They are collected first,
 * because what a key's parts are, and which entries count, shows only over a whole map. */
#pragma once

#include "base/decimal.h"
#include "base/string_pool.h"
#include "io/input.h"

struct map_entry {
    uint32_t key; /* in the pool; its parts are joined, and each frame is on a line of its own */
    bool starts_print;      /* a print certainly starts here; not every start can be seen */
    bool is_in_whole_print; /* no print can have started here unnoticed */
    struct decimal value;
    int64_t progress; /* a number that only falls if the map is cleared */
};

struct map {
    VEC(struct map_entry) entries;
    bool is_cut;       /* the dump ends inside its last print */
    bool has_averages; /* which only JSON shows */
};

struct bpftrace_dump {
    const char *name;
    bool is_json;
    struct string_pool names, keys;
    VEC(struct map) maps; /* map n has the name n + 1 */
    uint64_t lost;
};

void bpftrace_dump_deinit(struct bpftrace_dump *dump);

/* Finds or adds it. The pointer lasts until the next call. */
MUST_CHECK pconv_error *bpftrace_dump_map(struct bpftrace_dump *dump, const char *name,
                                          struct map **map);

/* text.c */
bool bpftrace_is_text(const uint8_t *head, size_t size);
MUST_CHECK pconv_error *bpftrace_read_text(struct bpftrace_dump *dump, const pconv_input *input,
                                           struct feedback *feedback);

/* json.c */
bool bpftrace_is_json(const uint8_t *head, size_t size);
MUST_CHECK pconv_error *bpftrace_read_json(struct bpftrace_dump *dump, const pconv_input *input,
                                           struct feedback *feedback);
