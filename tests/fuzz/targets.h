/*
 * A target for each parser. libFuzzer drives them through fuzzer.c, and the tests through replay.c.
 * Both run from the project's root. A target aborts where a promise is broken.
 */
#pragma once

#include "base/error.h"

#include <stdio.h>

/* The bytes under test, also as a file. */
struct specimen {
    const uint8_t *bytes;
    size_t size;
    int fd;
    const char *path;
};

struct target {
    const char *name;
    /* Returns whether the parser made sense of it, which makes it a seed. */
    bool (*run)(const char *name, const struct specimen *specimen);
};

/* NULL past the last. */
const struct target *target_at(size_t index);

/* Exits if there is none. */
const struct target *target_named(const char *name);

bool target_try(const struct target *target, const uint8_t *bytes, size_t size);

#define EXPECT(condition) \
    ((condition)          \
         ? (void)0        \
         : (fprintf(stderr, "%s:%d: broken: %s\n", __FILE__, __LINE__, #condition), abort()))

/* Frees the error, which has to blame the input in words that are safe to print. */
bool succeeds(pconv_error *error);

/* Tabs and line ends are the only control characters. */
void expect_harmless(const char *text, size_t size);

/* readers.c */
bool fuzz_reader(const char *format, const struct specimen *specimen);

/* symbols.c; `option` is the one that takes such a file. */
bool fuzz_symbol_list(const char *option, const struct specimen *specimen);
bool fuzz_elf(const char *name, const struct specimen *specimen);
bool fuzz_go_table(const char *name, const struct specimen *specimen);
bool fuzz_index(const char *name, const struct specimen *specimen);
bool fuzz_bundle(const char *name, const struct specimen *specimen);

/* unwinding.c */
bool fuzz_unwind_rules(const char *name, const struct specimen *specimen);
