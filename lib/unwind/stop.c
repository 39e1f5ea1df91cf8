#include "lib/unwind/stop.h"

#include <string.h>

static const char *path_of(const struct stop_total *total)
{
    return total->binary ? total->binary : "";
}

size_t stop_totals_add(struct stop_totals *totals, enum stop_cause cause, const char *binary)
{
    const char *path = binary ? binary : "";
    const uint32_t hash = hash_bytes(path, strlen(path), cause);
    totals->samples++;
    table_each_match (index, &totals->index, hash) {
        struct stop_total *known = &totals->list.items[index];
        if (known->cause == cause && strcmp(path_of(known), path) == 0) {
            known->samples++;
            return index;
        }
    }
    table_add(&totals->index, hash, totals->list.count);
    vec_push(&totals->list, (struct stop_total){cause, binary ? xstrdup(binary) : NULL, 1});
    return totals->list.count - 1;
}

void stop_totals_remove(struct stop_totals *totals, size_t place)
{
    totals->samples--;
    totals->list.items[place].samples--;
}

static int compare_totals(const void *left, const void *right)
{
    const struct stop_total *a = left, *b = right;
    if (a->samples != b->samples)
        return COMPARE(b->samples, a->samples);
    return a->cause != b->cause ? COMPARE(a->cause, b->cause) : strcmp(path_of(a), path_of(b));
}

void stop_totals_sort(struct stop_totals *totals)
{
    vec_sort(&totals->list, compare_totals);
}

void stop_totals_deinit(struct stop_totals *totals)
{
    vec_each (total, &totals->list)
        free(total->binary);
    vec_free(&totals->list);
    table_deinit(&totals->index);
}
