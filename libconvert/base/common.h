/* Small macros that every room uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
/* GCC takes a function that only prefetches for useless, and drops the calls that it has not
 * inlined. */
#define PREFETCHER __attribute__((always_inline)) static inline
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* How many items ahead a loop starts to load what it will need from a large table. */
#define LOOK_AHEAD 16

/* The index that stands for no entry. */
#define NO_ID UINT32_MAX

/* The name that a function without one is given. JavaScript's tools use the same. */
#define ANONYMOUS_FUNCTION "(anonymous)"

/* Calls function(&variable) when the variable goes out of scope, so early returns are safe. */
#define SCOPED(function) __attribute__((cleanup(function)))

/* Frees a pointer when its scope ends. It also frees a VEC or a text, which start with one. */
#define AUTO_FREE SCOPED(free_leading_pointer)

static inline void free_leading_pointer(void *variable)
{
    void *pointer;
    memcpy(&pointer, variable, sizeof pointer);
    free(pointer);
}

/* The absolute value. Unlike llabs, it is defined for INT64_MIN. */
static inline uint64_t magnitude_of(int64_t number)
{
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

/* Some bytes or addresses in a row. The size is 0 for none. */
struct extent {
    uint64_t start, size;
};

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

static inline bool same_text(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline const char *file_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

/* The length of the path through its last slash. It is an int so that it suits "%.*s". */
static inline int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

/* Adds without wrapping around: a sum that is too large gives UINT64_MAX. */
static inline uint64_t saturating_add(uint64_t start, uint64_t size)
{
    return size > UINT64_MAX - start ? UINT64_MAX : start + size;
}
