/* Interned strings, numbered in order of first use. 0 is always "". A zeroed pool is ready. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/table.h"
#include "lib/base/vec.h"

typedef uint32_t string_id;

struct pooled_string {
    const char *text; /* Terminated, and never moved. */
    size_t length;
};

struct string_pool {
    VEC(struct pooled_string) strings; /* String N is item N - 1. */
    struct table index;
    struct arena arena;
};

string_id pool_intern(struct string_pool *pool, const char *text);
string_id pool_intern_bytes(struct string_pool *pool, const char *text, size_t length);

static inline const char *pool_text(const struct string_pool *pool, string_id id)
{
    return id ? pool->strings.items[id - 1].text : "";
}

/* The pool's own copy, so that equal texts have equal pointers. NULL and "" give NULL. */
static inline const char *pool_keep(struct string_pool *pool, const char *text)
{
    return text && *text ? pool_text(pool, pool_intern(pool, text)) : NULL;
}

/* May exceed strlen: other tools' strings can hold NUL. */
static inline size_t pool_length(const struct string_pool *pool, string_id id)
{
    return id ? pool->strings.items[id - 1].length : 0;
}

/* One more than the highest ID. */
static inline size_t pool_count(const struct string_pool *pool)
{
    return pool->strings.count + 1;
}

void pool_deinit(struct string_pool *pool);
