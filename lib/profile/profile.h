/*
 * A pprof profile in memory. Mappings, locations, functions and label sets are numbered from 1 in
 * array order, and 0 means none. Every number and string ID in a profile is valid.
 *
 * decode.h and link.h read one, and encode.h writes one, both through wire.h,
 * hot_messages.h, strings.h and footprint.h. conventions.h is what we add to pprof's schema. The
 * others work on any profile: merge.h sums them, filter.h drops samples, measure.h chooses a sample
 * type, and binaries.h weighs each binary.
 */
#pragma once

#include <stdbool.h>

#include "lib/base/pool.h"

typedef uint32_t mapping_id;
typedef uint32_t location_id;
typedef uint32_t function_id;
typedef uint32_t label_set_id;

/* Frames that stand for no code. Their locations have no mapping and no address. */
#define FRAME_LOST "[lost]"
#define FRAME_TRUNCATED "[truncated]"
#define FRAME_UNSAMPLED_WAIT "[wait without a stack]"

struct value_type {
    string_id type, unit;
};

struct pprof_mapping {
    uint64_t start, limit, file_offset;
    string_id file, build_id;
    bool has_functions, has_filenames, has_line_numbers, has_inline_frames;
};

struct pprof_function {
    string_id name, system_name, file;
    int64_t start_line;
};

struct pprof_line {
    function_id function;
    int64_t line, column;
};

struct pprof_location {
    uint64_t address;
    struct pprof_line *lines; /* Innermost first, in the profile's arena. */
    uint32_t line_count;
    mapping_id mapping;
    bool is_folded;
};

struct pprof_label {
    string_id key;
    string_id text; /* 0 for a numeric label. */
    string_id unit;
    int64_t number;
};

struct label_set {
    struct pprof_label *labels;
    uint32_t count;
};

struct pprof_sample {
    location_id *stack; /* Leaf first, in the profile's arena. */
    uint32_t depth;
    label_set_id labels;
};

struct profile {
    struct string_pool strings;
    VEC(struct value_type) sample_types; /* Settled before any sample is added. */
    VEC(struct pprof_sample) samples;
    VEC(int64_t) values; /* For each sample, one of each sample type. */
    VEC(struct pprof_mapping) mappings;
    VEC(struct pprof_location) locations;
    VEC(struct pprof_function) functions;
    VEC(struct label_set) label_sets;
    VEC(string_id) comments;
    struct value_type period_type;
    int64_t period, time_nanos, duration_nanos;
    string_id default_sample_type, drop_frames, keep_frames, doc_url;

    struct arena arena;
    /* For interning. Each catches up with its array when next used. */
    struct table function_index, label_set_index, sample_index;
};

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);
DEFINE_AUTO(struct profile *, profile_destroy)

static inline const char *profile_text(const struct profile *profile, string_id id)
{
    return pool_text(&profile->strings, id);
}

static inline string_id profile_string(struct profile *profile, const char *text)
{
    return pool_intern(&profile->strings, text);
}

/* These three give NULL for 0. Adding to the same array invalidates the pointer. */
static inline struct pprof_mapping *profile_mapping(const struct profile *profile, mapping_id id)
{
    return id ? &profile->mappings.items[id - 1] : NULL;
}

static inline struct pprof_location *profile_location(const struct profile *profile, location_id id)
{
    return id ? &profile->locations.items[id - 1] : NULL;
}

static inline struct pprof_function *profile_function(const struct profile *profile, function_id id)
{
    return id ? &profile->functions.items[id - 1] : NULL;
}

static inline struct label_set profile_labels(const struct profile *profile, label_set_id id)
{
    return id ? profile->label_sets.items[id - 1] : (struct label_set){0};
}

static inline int64_t *profile_values(const struct profile *profile,
                                      const struct pprof_sample *sample)
{
    const size_t index = (size_t)(sample - profile->samples.items);
    return profile->values.items + index * profile->sample_types.count;
}

mapping_id profile_add_mapping(struct profile *profile, struct pprof_mapping mapping);
location_id profile_add_location(struct profile *profile, mapping_id mapping, uint64_t address);

/* Replaces the location's lines with a copy of these. */
void profile_set_lines(struct profile *profile, struct pprof_location *location,
                       const struct pprof_line *lines, size_t count);

/* Gives the location one line, in a function that has a name and nothing else. */
void profile_name_location(struct profile *profile, struct pprof_location *location,
                           const char *name);

/* The equal function or label set that the profile has, or else a new copy. */
function_id profile_intern_function(struct profile *profile, struct pprof_function function);
label_set_id profile_intern_labels(struct profile *profile, const struct pprof_label *labels,
                                   size_t count);

/*
 * Both copy the stack and return the sample's values, which are zero for a new sample. The second
 * reuses a sample with the same stack and labels.
 */
int64_t *profile_add_sample(struct profile *profile, const location_id *stack, size_t depth,
                            label_set_id labels);
int64_t *profile_intern_sample(struct profile *profile, const location_id *stack, size_t depth,
                               label_set_id labels);

/* Starts loading what profile_intern_sample will look at, for a call that follows other work. */
void profile_prefetch_sample(const struct profile *profile, const location_id *stack, size_t depth,
                             label_set_id labels);

/* Required after changing or removing functions, label sets or samples in place. */
void profile_forget_indexes(struct profile *profile);

/* Removes the functions that no location has, and renumbers the rest. */
void profile_drop_unused_functions(struct profile *profile);

/* The position of the default sample type: as in pprof, the last unless one is named. */
size_t profile_default_type(const struct profile *profile);

/* The position of the sample type with this name, or SIZE_MAX. */
size_t profile_find_type(const struct profile *profile, const char *name);

/* The set's first label with this key, or NULL. */
const struct pprof_label *profile_find_label(const struct profile *profile, label_set_id labels,
                                             const char *key);

/* Whether the location has a function with a name. */
bool profile_location_is_named(const struct profile *profile,
                               const struct pprof_location *location);

/* Whether the location is the frame `name`, such as FRAME_LOST. */
bool profile_location_is_marker(const struct profile *profile,
                                const struct pprof_location *location, const char *name);

/* Sums that stop at the type's ends, since values come from input. */
static inline int64_t value_add(int64_t a, int64_t b)
{
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum))
        return a < 0 ? INT64_MIN : INT64_MAX;
    return sum;
}
