/* Typed, growable arrays. A zeroed one is empty. Growing one invalidates pointers into it. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Frees a local array's storage, though not what its items own, when it leaves scope. */
#define AUTO_VEC AUTO_FREE

NEVER_NULL void *vec_grow(void *items, size_t item_size, size_t count, size_t extra,
                          size_t *capacity);

/* Makes room for `extra` more items. */
#define vec_reserve(vec, extra)                                                                    \
    ((vec)->items && (vec)->capacity - (vec)->count >= (size_t)(extra)                             \
         ? (void)0                                                                                 \
         : (void)((vec)->items = vec_grow((vec)->items, sizeof(__typeof__(*(vec)->items)),         \
                                          (vec)->count, (extra), &(vec)->capacity)))

#define vec_push(vec, ...)                                                                         \
    do {                                                                                           \
        __typeof__(*(vec)->items) pushed_ = (__VA_ARGS__);                                         \
        vec_reserve(vec, 1);                                                                       \
        (vec)->items[(vec)->count++] = pushed_;                                                    \
    } while (0)

#define vec_append(vec, source, source_count)                                                      \
    do {                                                                                           \
        const size_t appended_ = (source_count);                                                   \
        vec_reserve(vec, appended_);                                                               \
        if (appended_)                                                                             \
            memcpy((vec)->items + (vec)->count, (source),                                          \
                   appended_ * sizeof(__typeof__(*(vec)->items)));                                 \
        (vec)->count += appended_;                                                                 \
    } while (0)

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

#define vec_each(item, vec)                                                                        \
    for (__typeof__(*(vec)->items) *item = (vec)->items;                                           \
         item && item < (vec)->items + (vec)->count; item++)

#define vec_sort(vec, compare)                                                                     \
    ((vec)->count > 1                                                                              \
         ? qsort((vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), compare)           \
         : (void)0)

#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* Hands the items over to an array that has no storage, and leaves none behind. */
#define vec_move(to, from)                                                                         \
    ((to)->items = (from)->items, (to)->count = (from)->count, (to)->capacity = (from)->capacity,  \
     (from)->items = NULL, (from)->count = (from)->capacity = 0)

/*
 * In an array sorted by `field`, the number of items whose field is at most `key`: so the last
 * range that starts at or before an address is at the result minus one.
 */
#define vec_count_up_to(vec, field, key)                                                           \
    __extension__({                                                                                \
        size_t low_ = 0, high_ = (vec)->count;                                                     \
        while (low_ < high_) {                                                                     \
            const size_t middle_ = low_ + (high_ - low_) / 2;                                      \
            if ((vec)->items[middle_].field <= (key))                                              \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })
