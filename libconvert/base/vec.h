/* Growable arrays. A zeroed VEC is empty; free its items, or declare it AUTO_FREE. */
#pragma once

#include "base/error.h"

#define VEC(type)               \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* Makes room for `extra` more items. Returns an error. */
#define vec_reserve(vec, extra)                                             \
    (LIKELY((vec)->items && (vec)->capacity - (vec)->count >= (extra))      \
         ? NULL                                                             \
         : vec_grow(&(vec)->items, &(vec)->capacity, (vec)->count, (extra), \
                    sizeof(__typeof__(*(vec)->items))))

/* Adds one item. Returns an error. */
#define vec_push(vec, ...)                              \
    ({                                                  \
        pconv_error *push_error_ = vec_reserve(vec, 1); \
        if (LIKELY(!push_error_)) {                     \
            (vec)->items[(vec)->count] = (__VA_ARGS__); \
            (vec)->count++;                             \
        }                                               \
        push_error_;                                    \
    })

/* How many bytes the array has allocated. */
#define vec_bytes(vec) ((vec)->capacity * sizeof *(vec)->items)

/* Adds `added` items from an array. Returns an error. */
#define vec_append(vec, array, added)                                                         \
    ({                                                                                        \
        size_t append_count_ = (added);                                                       \
        pconv_error *append_error_ = vec_reserve(vec, append_count_);                         \
        if (!append_error_ && append_count_) {                                                \
            memcpy((vec)->items + (vec)->count, array, append_count_ * sizeof *(vec)->items); \
            (vec)->count += append_count_;                                                    \
        }                                                                                     \
        append_error_;                                                                        \
    })

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

/* Declares `item`, which points to each item in turn. */
#define VEC_EACH(item, vec)                              \
    for (__typeof__(&*(vec)->items) item = (vec)->items; \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

MUST_CHECK pconv_error *vec_grow(void *items, size_t *capacity, size_t count, size_t extra,
                                 size_t item_size);
