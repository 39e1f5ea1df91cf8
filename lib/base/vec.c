#include "lib/base/vec.h"

void *vec_grow(void *items, size_t item_size, size_t count, size_t extra, size_t *capacity)
{
    size_t needed;
    if (__builtin_add_overflow(count, extra, &needed))
        out_of_memory();
    const size_t grown = *capacity + *capacity / 2 + 8;
    *capacity = MAX_OF(needed, grown);
    return xreallocarray(items, *capacity, item_size);
}
