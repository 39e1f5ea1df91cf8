#include "lib/base/pool.h"

string_id pool_intern_bytes(struct string_pool *pool, const char *text, size_t length)
{
    if (!length)
        return 0;
    const uint32_t hash = hash_bytes(text, length, 0);
    table_each_match (index, &pool->index, hash) {
        const struct pooled_string *known = &pool->strings.items[index];
        if (known->length == length && memcmp(known->text, text, length) == 0)
            return index + 1;
    }
    table_add(&pool->index, hash, pool->strings.count);
    vec_push(&pool->strings,
             (struct pooled_string){arena_text(&pool->arena, text, length), length});
    return (string_id)pool->strings.count;
}

string_id pool_intern(struct string_pool *pool, const char *text)
{
    return text ? pool_intern_bytes(pool, text, strlen(text)) : 0;
}

void pool_deinit(struct string_pool *pool)
{
    vec_free(&pool->strings);
    table_deinit(&pool->index);
    arena_deinit(&pool->arena);
}
