#include "lib/profile/binaries.h"

#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/stand_ins.h"

struct grouping {
    const struct profile *profile;
    struct profile_binaries *binaries;
    struct fallback_ids fallback_ids;
    struct table index;
    uint32_t *binary_of_mapping; /* By mapping ID: one more than the binary's position, or 0. */
};

static struct profile_binary describe(const struct grouping *grouping, mapping_id id)
{
    const struct profile *profile = grouping->profile;
    const struct pprof_mapping *mapping = profile_mapping(profile, id);
    if (!mapping)
        return (struct profile_binary){.path = BINARY_UNMAPPED, .kind = CODE_ANONYMOUS};
    const char *path = profile_text(profile, mapping->file);
    return (struct profile_binary){
        .path = path,
        .id = binary_id_of_mapping(&grouping->fallback_ids, mapping, &grouping->binaries->ids),
        .kind = code_kind_of(path),
        .first_mapping = id,
    };
}

/* Paths and IDs are interned, so equal ones have one address. */
static size_t find_or_add(struct grouping *grouping, mapping_id id)
{
    struct profile_binary binary = describe(grouping, id);
    const uint32_t hash = hash_pair((uintptr_t)binary.path, (uintptr_t)binary_id_text(binary.id));
    table_each_match (position, &grouping->index, hash) {
        const struct profile_binary *known = &grouping->binaries->list.items[position];
        if (known->path == binary.path && binary_id_is_same(known->id, binary.id))
            return position;
    }
    table_add(&grouping->index, hash, grouping->binaries->list.count);
    vec_push(&grouping->binaries->list, binary);
    return grouping->binaries->list.count - 1;
}

static struct profile_binary *binary_of(struct grouping *grouping, mapping_id id)
{
    if (!grouping->binary_of_mapping[id])
        grouping->binary_of_mapping[id] = (uint32_t)find_or_add(grouping, id) + 1;
    return &grouping->binaries->list.items[grouping->binary_of_mapping[id] - 1];
}

static bool stands_for_no_code(const struct profile *profile, const struct pprof_location *location)
{
    return profile_location_is_marker(profile, location, FRAME_LOST) ||
           profile_location_is_marker(profile, location, FRAME_TRUNCATED);
}

/* Each array is by location ID. */
static void weigh_locations(const struct profile *profile, double *weights, double *leaf_weights,
                            bool *is_sampled)
{
    const size_t type = profile_default_type(profile);
    SCOPED(stand_ins_deinit) struct stand_ins stand_ins = stand_ins_of(profile);
    vec_each (sample, &profile->samples) {
        const double weight =
            profile->sample_types.count ? fabs((double)profile_values(profile, sample)[type]) : 1;
        const bool has_stand_ins = stand_ins_are_in(&stand_ins, sample);
        for (uint32_t i = 0; i < sample->depth; i++) {
            if (!has_stand_ins || !stand_ins_cover(&stand_ins, sample->stack[i]))
                weights[sample->stack[i]] += weight;
            is_sampled[sample->stack[i]] = true;
        }
        if (sample->depth && !(has_stand_ins && stand_ins_cover(&stand_ins, sample->stack[0])))
            leaf_weights[sample->stack[0]] += weight;
    }
}

static int compare_weights(const void *a, const void *b)
{
    const struct profile_binary *one = a, *other = b;
    return one->weight != other->weight ? COMPARE(other->weight, one->weight)
                                        : COMPARE(one->first_mapping, other->first_mapping);
}

struct profile_binaries profile_binaries_of(const struct profile *profile)
{
    const size_t id_count = profile->locations.count + 1;
    struct profile_binaries binaries = {.location_weights = xcalloc(id_count, sizeof(double))};
    double *leaf_weights = binaries.location_leaf_weights = xcalloc(id_count, sizeof(double));
    AUTO_FREE bool *is_sampled = xcalloc(id_count, sizeof *is_sampled);
    weigh_locations(profile, binaries.location_weights, leaf_weights, is_sampled);

    AUTO_FREE uint32_t *positions = xcalloc(profile->mappings.count + 1, sizeof *positions);
    struct grouping grouping = {profile, &binaries, fallback_ids_of(profile),
                                .binary_of_mapping = positions};
    for (location_id id = 1; id < id_count; id++) {
        const struct pprof_location *location = profile_location(profile, id);
        if (stands_for_no_code(profile, location))
            continue;
        struct profile_binary *binary = binary_of(&grouping, location->mapping);
        vec_push(&binary->locations, id);
        binary->is_sampled |= is_sampled[id];
        binary->weight += binaries.location_weights[id];
        binary->leaf_weight += leaf_weights[id];
    }
    table_deinit(&grouping.index);
    fallback_ids_deinit(&grouping.fallback_ids);
    vec_sort(&binaries.list, compare_weights);
    vec_each (binary, &binaries.list) {
        binaries.weight += binary->weight;
        binaries.leaf_weight += binary->leaf_weight;
    }
    profile_binaries_recount_names(&binaries, profile);
    return binaries;
}

/* Sums in the order of the whole weights, so that the two are equal when all is named. */
void profile_binaries_recount_names(struct profile_binaries *binaries,
                                    const struct profile *profile)
{
    binaries->named_weight = 0;
    vec_each (binary, &binaries->list) {
        binary->named_weight = binary->unnamed_leaf_weight = 0;
        vec_each (id, &binary->locations) {
            if (profile_location_is_named(profile, profile_location(profile, *id)))
                binary->named_weight += binaries->location_weights[*id];
            else
                binary->unnamed_leaf_weight += binaries->location_leaf_weights[*id];
        }
        binaries->named_weight += binary->named_weight;
    }
}

void profile_binaries_deinit(struct profile_binaries *binaries)
{
    vec_each (binary, &binaries->list)
        vec_free(&binary->locations);
    pool_deinit(&binaries->ids);
    vec_free(&binaries->list);
    free(binaries->location_weights);
    free(binaries->location_leaf_weights);
}
