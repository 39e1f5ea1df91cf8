/*
 * The code that stacks run through, as a reader knows it: by name. Two profiles can share one
 * index, and then equal numbers mean the same function.
 */
#pragma once

#include "converter/report/closures.h"
#include "lib/profile/function_bounds.h"

typedef uint32_t code_function_id;
typedef uint32_t code_frame_id;
typedef VEC(code_frame_id) code_frame_list;

enum function_kind {
    FUNCTION_NAMED,
    FUNCTION_UNNAMED,
    FUNCTION_LOST,
    FUNCTION_TRUNCATED,
};
#define FUNCTION_KIND_COUNT (FUNCTION_TRUNCATED + 1)

/* A function, or what stands in for one. A row of a table. */
struct code_function {
    string_id name;
    string_id binary; /* Its base name. This and the file are the first that were seen. */
    string_id file;
    enum function_kind kind;
    bool is_in_kernel;
    bool is_always_inlined;
    bool is_script; /* Then one file's "main" is not another's. */
};

/* One frame of a stack: a line of a function. */
struct code_frame {
    code_function_id function;
    string_id file;
    int64_t line;
    bool is_inlined;
};

enum code_matching {
    /* By name and binary. An unnamed frame is its binary and its function's offset. */
    MATCH_WITHIN_BUILD,
    /* The same, but with its own offset. */
    MATCH_BY_ADDRESS,
    /* By name, less what compilers vary. A binary's unnamed frames are one, since offsets move. */
    MATCH_ACROSS_BUILDS,
};

/* Zeroed but for `matching`, it is empty. Numbers are positions in the arrays. */
struct code_index {
    enum code_matching matching;
    struct string_pool strings;
    VEC(struct code_function) functions;
    VEC(struct code_frame) frames;
    struct table function_index, frame_index;
    struct closure_registry closures; /* For MATCH_ACROSS_BUILDS. */
};

/* Where the profile's strings have gone, so that a long one is read once. Starts zeroed. */
struct code_source {
    const struct profile *profile;
    string_id *texts;
    string_id *stable_names; /* By function ID. */
    struct function_bounds bounds;
    struct code_function *in_mappings; /* By mapping ID: what its functions have in common. */
    struct known_function *functions;  /* By function ID. */
};
void code_source_deinit(struct code_source *source);

/* Appends the location's frames, innermost first: at least one. */
void code_add_location(struct code_index *code, struct code_source *source,
                       const struct pprof_location *location, code_frame_list *frames);

/* Such as "libz.so.1+0x1a40": a location's own place, or its function's. The caller frees it. */
char *code_describe_place(struct code_source *source, const struct pprof_location *location,
                          bool is_exact);

/* The equal function that the index has, or else a new one. */
code_function_id code_intern_function(struct code_index *code, struct code_function function);

/* The frame that stands for a sample with no stack. */
code_frame_id code_add_empty_stack(struct code_index *code);

static inline const char *code_text(const struct code_index *code, string_id id)
{
    return pool_text(&code->strings, id);
}

static inline const struct code_function *code_function_at(const struct code_index *code,
                                                           code_frame_id frame)
{
    return &code->functions.items[code->frames.items[frame].function];
}

/* By name and then binary, for ties. */
int code_compare_functions(const struct code_index *code, code_function_id a, code_function_id b);

/*
 * Until now a closure has the name that it had when first seen. This gives it the latest, so that
 * a reader can find it in the source. Add nothing afterwards.
 */
void code_update_closure_names(struct code_index *code);

void code_index_deinit(struct code_index *code);
