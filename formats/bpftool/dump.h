/* The entries of `bpftool map dump`, as text or JSON. Bytes are taken to be little-endian. */
#pragma once

#include "base/arena.h"
#include "io/input.h"

/* A member of a key or a value, as BTF or a layout names it. */
struct dump_field {
    const char *name;
    const char *text; /* NULL for a number */
    int64_t number;
    bool in_value;
};

/* It lasts until the next entry. */
struct dump_entry {
    struct text key, value; /* bytes; the values of all CPUs in a row */
    size_t cpus;
    VEC(struct dump_field) fields; /* empty without BTF */
    struct arena texts;
};

typedef pconv_error *dump_entry_fn(void *context, struct dump_entry *entry);

MUST_CHECK pconv_error *dump_read(const pconv_input *input, struct feedback *feedback,
                                  dump_entry_fn *take, void *context);

bool dump_recognize(const uint8_t *head, size_t size);

/* layout.c: adds the fields of a key, by a list such as "pid:u32,stack:s32,comm:char16". */
MUST_CHECK pconv_error *layout_apply(const char *layout, const char *input_name,
                                     struct dump_entry *entry);
