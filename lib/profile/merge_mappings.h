/* Deciding which mappings of different profiles hold the same code. */
#pragma once

#include "lib/elf/identity.h"
#include "lib/profile/profile.h"

struct mapping_key {
    string_id identity;    /* The build ID, or else the fallback ID, or else 0. */
    string_id path;        /* 0 where the identity is enough. */
    uint64_t offset, size; /* Which part of the binary. */
    bool has_fallback_id;
};

/* The mappings of a merged profile. A zeroed one is empty. */
struct mapping_matcher {
    VEC(struct mapping_key) keys; /* In step with the profile's mappings. */
    struct table key_index, start_index;
    uint64_t highest_file_limit;
};

/*
 * The mapping of `merged` that holds the code of `mapping`, which is added if need be. Its strings
 * are already those of `merged`. An address keeps its distance from the mapping's start.
 */
mapping_id mapping_matcher_add(struct mapping_matcher *matcher, struct profile *merged,
                               struct pprof_mapping mapping, struct binary_id id);

void mapping_matcher_deinit(struct mapping_matcher *matcher);
