/*
 * The bounds of unnamed functions, so that a view can show each as one row without the binary.
 *
 * They are comments, "#function-bounds:START+SIZE,... KEY", with file offsets in hex and the
 * binary's ID or else its path. Locations stay as they are, for any tool to name later, and pprof
 * does not print a comment that starts with "#".
 */
#pragma once

#include "lib/profile/conventions.h"
#include "lib/unwind/bounds.h"

/* Each item's `offset` is its place in the file that ran. */
void profile_add_function_bounds(struct profile *profile, struct binary_id id, const char *path,
                                 const bounded_address_list *found);
/* For a binary whose functions all have names. */
void profile_drop_function_bounds(struct profile *profile, struct binary_id id, const char *path);

struct function_range {
    string_id key;
    uint64_t start, end;
};

/* A zeroed one knows none. */
struct function_bounds {
    VEC(struct function_range) ranges; /* By key, and then by start. */
    string_id *key_of_mapping;
};

struct function_bounds function_bounds_of(const struct profile *profile);
/* Where the function that holds a file offset starts; the offset itself if that is not known. */
uint64_t function_bounds_start(const struct function_bounds *bounds, mapping_id mapping,
                               uint64_t offset);
void function_bounds_deinit(struct function_bounds *bounds);
