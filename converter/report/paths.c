#include "converter/report/paths.h"

#include "lib/profile/profile.h"

uint32_t path_set_add(struct path_set *set, const uint32_t *steps, size_t length, int64_t weight)
{
    const size_t size = length * sizeof *steps;
    const uint32_t hash = hash_bytes(steps, size, 0);
    table_each_match (i, &set->index, hash) {
        struct call_path *known = &set->paths.items[i];
        if (known->length == length && memcmp(known->steps, steps, size) == 0) {
            known->weight = value_add(known->weight, weight);
            return i;
        }
    }
    const uint32_t number = (uint32_t)set->paths.count;
    table_add(&set->index, hash, number);
    vec_push(&set->paths, (struct call_path){arena_copy(&set->arena, steps, size), (uint32_t)length,
                                             number, weight});
    return number;
}

size_t path_common_length(const struct call_path *a, const struct call_path *b)
{
    const size_t limit = MIN_OF(a->length, b->length);
    size_t length = 0;
    while (length < limit && a->steps[length] == b->steps[length])
        length++;
    return length;
}

static int compare_paths(const void *first, const void *second)
{
    const struct call_path *a = first, *b = second;
    const size_t common = path_common_length(a, b);
    return common < a->length && common < b->length ? COMPARE(a->steps[common], b->steps[common])
                                                    : COMPARE(a->length, b->length);
}

void path_set_sort(struct path_set *set)
{
    table_deinit(&set->index);
    vec_sort(&set->paths, compare_paths);
}

void path_set_deinit(struct path_set *set)
{
    vec_free(&set->paths);
    table_deinit(&set->index);
    arena_deinit(&set->arena);
}
