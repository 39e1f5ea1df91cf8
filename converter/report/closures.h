/*
 * Following anonymous functions from one build to the next.
 *
 * A closure is known only by a line or a counter, which an edit above it changes. Without those,
 * all the closures of a family (stable_name.h) would be one function. So each profile's closures
 * are paired with those seen before: in source order, and by column, caller, callee and share.
 */
#pragma once

#include "converter/report/stable_name.h"
#include "lib/profile/profile.h"

/* The function that most of a closure's samples have next to it, by a running majority vote. */
struct closure_neighbour {
    string_id name;
    double lead;
};

struct known_closure {
    string_id family;
    string_id name; /* Unique, and the same in every profile. */

    /* As it was in the last profile that had it. */
    string_id label;
    uint64_t place[CLOSURE_PLACE_PARTS], column;
    struct closure_neighbour caller, callee;
    double share;
    size_t profile_number;
};
typedef VEC(struct known_closure) closure_list;

/* A zeroed one is empty. Its strings are in the pool that each call is given. */
struct closure_registry {
    closure_list known;
    size_t profile_count;
};

/*
 * For each of the profile's function IDs, the name that matches it across builds, or 0 if its own
 * must do. The caller frees the array.
 */
string_id *closures_name_functions(struct closure_registry *registry, const struct profile *profile,
                                   struct string_pool *strings);

/* For each string that names a closure, its last label, made unique; else 0. The caller frees it.
 */
string_id *closures_latest_names(struct closure_registry *registry, struct string_pool *strings);

void closures_deinit(struct closure_registry *registry);
