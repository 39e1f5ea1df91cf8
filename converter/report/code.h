/*
 * The code that stacks run through, as a reader knows it: by name. Two profiles can share one
 * index, and then equal numbers mean the same function.
 */
#pragma once

#include "lib/profile/profile.h"

typedef uint32_t routine_id;
typedef uint32_t site_id;
typedef VEC(site_id) site_list;

enum routine_kind {
    ROUTINE_NAMED,
    ROUTINE_UNNAMED,
    ROUTINE_LOST,
    ROUTINE_TRUNCATED,
};
#define ROUTINE_KIND_COUNT (ROUTINE_TRUNCATED + 1)

/* A function, or what stands in for one. A row of a table. */
struct routine {
    string_id name;
    string_id binary; /* Its base name. This and the file are the first that were seen. */
    string_id file;
    enum routine_kind kind;
    bool is_in_kernel;
    bool is_always_inlined;
};

/* One frame of a stack: a line of a routine. */
struct site {
    routine_id routine;
    string_id file;
    int64_t line;
    bool is_inlined;
};

enum code_matching {
    /* By name and binary. An unnamed frame is its binary and offset. */
    MATCH_WITHIN_BUILD,
    /* By name, less what compilers vary. A binary's unnamed frames are one, since offsets move. */
    MATCH_ACROSS_BUILDS,
};

/* Zeroed but for `matching`, it is empty. Numbers are positions in the arrays. */
struct code_index {
    enum code_matching matching;
    struct string_pool strings;
    VEC(struct routine) routines;
    VEC(struct site) sites;
    struct table routine_index, site_index;
};

/* Where the profile's strings have gone, so that a long one is read once. Starts zeroed. */
struct code_source {
    const struct profile *profile;
    string_id *texts, *stable_names;
};
void code_source_deinit(struct code_source *source);

/* Appends the location's frames, innermost first: at least one. */
void code_add_location(struct code_index *code, struct code_source *source,
                       const struct location *location, site_list *sites);

/* The frame that stands for a sample with no stack. */
site_id code_add_empty_stack(struct code_index *code);

static inline const char *code_text(const struct code_index *code, string_id id)
{
    return pool_text(&code->strings, id);
}

static inline const struct routine *code_routine_at(const struct code_index *code, site_id site)
{
    return &code->routines.items[code->sites.items[site].routine];
}

/* By name and then binary, for ties. */
int code_compare_routines(const struct code_index *code, routine_id a, routine_id b);

void code_index_deinit(struct code_index *code);
