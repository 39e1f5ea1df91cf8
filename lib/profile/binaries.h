/* A profile's binaries and their weights. A frame weighs what its sample does by default. */
#pragma once

#include "lib/elf/identity.h"
#include "lib/profile/conventions.h"

/* The path of the stand-in for frames that are in no mapping. */
#define BINARY_UNMAPPED "[unknown]"

/* The mappings that have one path and one ID. The texts belong to the profile or to the list. */
struct profile_binary {
    const char *path;
    struct binary_id id;
    enum code_kind kind;
    mapping_id first_mapping;   /* 0 for the stand-in. */
    VEC(location_id) locations; /* Never empty. */
    bool is_sampled;            /* Whether a sample has one of the locations, at any weight. */
    double weight;              /* Of all its frames. */
    double named_weight;        /* Of those that have a function name. */
    double leaf_weight;         /* Of the samples whose leaf it holds. */
    double unnamed_leaf_weight;
};

struct profile_binaries {
    VEC(struct profile_binary) list;          /* Heaviest first. */
    double weight, named_weight, leaf_weight; /* Over all. FRAME_LOST and its like count nowhere. */
    double *location_weights, *location_leaf_weights; /* By location ID. */
    struct string_pool ids;
};

struct profile_binaries profile_binaries_of(const struct profile *profile);

/* Brings the named weights up to date, after locations have been named. */
void profile_binaries_recount_names(struct profile_binaries *binaries,
                                    const struct profile *profile);

void profile_binaries_deinit(struct profile_binaries *binaries);
