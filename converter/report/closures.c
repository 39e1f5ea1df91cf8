#include "converter/report/closures.h"

#include <math.h>

#include "lib/base/map.h"
#include "lib/base/text.h"

/* A family with more pairs than this is matched by place alone, which needs no table. */
#define MOST_PAIRS ((size_t)1 << 20)
#define UNPAIRED SIZE_MAX

/* One profile's functions. A zeroed one is empty. */
struct census {
    const struct profile *profile;
    struct string_pool *strings;
    string_id *names;      /* By function ID. For a closure, at first its family. */
    uint32_t *closure_ids; /* By function ID: a position in `closures` plus one, or 0. */
    closure_list closures;
    struct table closure_index;
};

static void census_deinit(struct census *census)
{
    free(census->names);
    free(census->closure_ids);
    vec_free(&census->closures);
    table_deinit(&census->closure_index);
}

static int compare_places(const struct known_closure *a, const struct known_closure *b)
{
    int order = COMPARE(a->family, b->family);
    for (size_t i = 0; i < CLOSURE_PLACE_PARTS && !order; i++)
        order = COMPARE(a->place[i], b->place[i]);
    return order;
}

static int compare_closures(const void *first, const void *second)
{
    const struct known_closure *a = first, *b = second;
    const int order = compare_places(a, b);
    return order                  ? order
           : a->label != b->label ? COMPARE(a->label, b->label)
                                  : COMPARE(a->name, b->name);
}

/* A closure has a function in the profile for each JIT tier. Until pairing, `name` is its ID. */
static uint32_t intern_closure(struct census *census, const struct stable_name *parsed)
{
    struct known_closure closure = {.family = pool_intern(census->strings, parsed->family),
                                    .name = (uint32_t)census->closures.count + 1,
                                    .label = pool_intern(census->strings, parsed->label),
                                    .column = parsed->column};
    memcpy(closure.place, parsed->place, sizeof closure.place);
    const uint32_t hash = hash_bytes(closure.place, sizeof closure.place, closure.label);
    table_each_match (i, &census->closure_index, hash)
        if (census->closures.items[i].label == closure.label &&
            !compare_places(&census->closures.items[i], &closure))
            return i + 1;
    table_add(&census->closure_index, hash, census->closures.count);
    vec_push(&census->closures, closure);
    return closure.name;
}

/* `firsts` has the first function with each name, so that a long name is read once. */
static void parse_function(struct census *census, function_id id, function_id (*firsts)[2])
{
    const struct profile *profile = census->profile;
    const struct pprof_function *function = profile_function(profile, id);
    const string_id given = function->name ? function->name : function->system_name;
    const char *name = profile_text(profile, given), *file = profile_text(profile, function->file);
    function_id *first = &firsts[given][stable_name_applies(file)];
    if (*first && !stable_name_is_placeholder(name)) {
        census->names[id] = census->names[*first];
        census->closure_ids[id] = census->closure_ids[*first];
        return;
    }
    *first = id;
    if (strlen(name) != pool_length(&profile->strings, given))
        return;
    SCOPED(stable_name_deinit)
    struct stable_name parsed = stable_name_parse(name, file, function->start_line);
    census->names[id] = pool_intern(census->strings, parsed.family ? parsed.family : parsed.label);
    if (parsed.family)
        census->closure_ids[id] = intern_closure(census, &parsed);
}

static void vote(struct closure_neighbour *neighbour, string_id name, double weight)
{
    neighbour->lead += name == neighbour->name ? weight : -weight;
    if (neighbour->lead < 0)
        *neighbour = (struct closure_neighbour){name, -neighbour->lead};
}

static void observe_call(struct census *census, function_id caller, function_id callee,
                         double weight)
{
    if (census->closure_ids[callee])
        vote(&census->closures.items[census->closure_ids[callee] - 1].caller, census->names[caller],
             weight);
    if (census->closure_ids[caller]) {
        struct known_closure *closure = &census->closures.items[census->closure_ids[caller] - 1];
        vote(&closure->callee, census->names[callee], weight);
        closure->share += weight;
    }
}

/* Whether any of each location's functions is a closure. Few are, and the other frames can be
 * skipped. */
static bool *find_closure_locations(const struct census *census)
{
    const struct profile *profile = census->profile;
    bool *has_closure = xcalloc(profile->locations.count + 1, sizeof *has_closure);
    for (location_id id = 1; id <= profile->locations.count; id++) {
        const struct pprof_location *location = profile_location(profile, id);
        for (uint32_t i = 0; i < location->line_count; i++)
            has_closure[id] |= census->closure_ids[location->lines[i].function] != 0;
    }
    return has_closure;
}

static void observe_frame(struct census *census, const location_id *stack, uint32_t position,
                          double weight)
{
    const struct pprof_location *location = profile_location(census->profile, stack[position]);
    const struct pprof_location *below =
        position ? profile_location(census->profile, stack[position - 1]) : NULL;
    observe_call(census, location->line_count ? location->lines[0].function : 0,
                 below && below->line_count ? below->lines[below->line_count - 1].function : 0,
                 weight);
}

/* Calls within a location are seen once, so that inlined frames do not multiply the work. */
static void observe_samples(struct census *census)
{
    const struct profile *profile = census->profile;
    AUTO_FREE double *weights = xcalloc(profile->locations.count + 1, sizeof *weights);
    AUTO_FREE bool *has_closure = find_closure_locations(census);
    const size_t column = profile_default_type(profile);
    double total = 0;
    vec_each (sample, &profile->samples) {
        const double weight = fabs((double)profile_values(profile, sample)[column]);
        bool is_above_closure = false;
        total += weight;
        for (uint32_t i = 0; i < sample->depth; i++) {
            const location_id id = sample->stack[i];
            if (has_closure[id] || is_above_closure) {
                weights[id] += weight;
                observe_frame(census, sample->stack, i, weight);
            }
            is_above_closure = has_closure[id];
        }
    }
    for (location_id id = 1; id <= profile->locations.count; id++) {
        const struct pprof_location *location = profile_location(profile, id);
        for (uint32_t i = 1; i < location->line_count; i++)
            observe_call(census, location->lines[i].function, location->lines[i - 1].function,
                         weights[id]);
    }
    vec_each (closure, &census->closures)
        closure->share /= MAX_OF(total, 1);
}

/* 0 if nothing suggests that they are one. Pairing heavy closures well matters most. */
static double likeness(const struct known_closure *a, const struct known_closure *b)
{
    const double evidence = (a->column && a->column == b->column ? 2 : 0) +
                            (a->caller.name == b->caller.name ? 1 : 0) +
                            (a->callee.name == b->callee.name ? (a->callee.name ? 2 : 0.5) : 0) +
                            (compare_places(a, b) ? 0 : 0.25);
    const double least = fmin(a->share, b->share) + 1e-9, most = fmax(a->share, b->share) + 1e-9;
    return evidence * least / sqrt(most);
}

/* A family's closures in source order, as known and as now seen. */
struct pairing {
    struct known_closure *old, *new;
    size_t old_count, new_count;
    size_t *partners; /* For each new one, a position in `old`, or UNPAIRED. */
};

/* The order-keeping pairs with the greatest likeness in all, as in a longest common subsequence. */
static void pair_in_order(const struct pairing *pairing)
{
    const size_t width = pairing->new_count + 1;
    AUTO_FREE double *best = xcalloc((pairing->old_count + 1) * width, sizeof *best);
    for (size_t i = 1; i <= pairing->old_count; i++)
        for (size_t j = 1; j < width; j++)
            best[i * width + j] = fmax(fmax(best[(i - 1) * width + j], best[i * width + j - 1]),
                                       best[(i - 1) * width + j - 1] +
                                           likeness(&pairing->old[i - 1], &pairing->new[j - 1]));
    for (size_t i = pairing->old_count, j = pairing->new_count; i && j;) {
        if (best[i * width + j] == best[(i - 1) * width + j])
            i--;
        else if (best[i * width + j] == best[i * width + j - 1])
            j--;
        else
            pairing->partners[--j] = --i;
    }
}

/* Those that have moved past their siblings. */
static void pair_leftovers(const struct pairing *pairing)
{
    AUTO_FREE bool *is_taken = xcalloc(pairing->old_count + 1, sizeof *is_taken);
    for (size_t j = 0; j < pairing->new_count; j++)
        if (pairing->partners[j] != UNPAIRED)
            is_taken[pairing->partners[j]] = true;
    for (size_t j = 0; j < pairing->new_count; j++) {
        if (pairing->partners[j] != UNPAIRED)
            continue;
        double best = 0;
        for (size_t i = 0; i < pairing->old_count; i++) {
            const double score = is_taken[i] ? 0 : likeness(&pairing->old[i], &pairing->new[j]);
            if (score > best) {
                best = score;
                pairing->partners[j] = i;
            }
        }
        if (best > 0)
            is_taken[pairing->partners[j]] = true;
    }
}

static void pair_by_place(const struct pairing *pairing)
{
    for (size_t i = 0, j = 0; i < pairing->old_count && j < pairing->new_count;) {
        const int order = compare_places(&pairing->old[i], &pairing->new[j]);
        if (!order)
            pairing->partners[j] = i;
        i += order <= 0;
        j += order >= 0;
    }
}

static void pair_family(const struct pairing *pairing)
{
    for (size_t j = 0; j < pairing->new_count; j++)
        pairing->partners[j] = UNPAIRED;
    if (pairing->old_count == 1 && pairing->new_count == 1) {
        pairing->partners[0] = 0;
    } else if (pairing->old_count > MOST_PAIRS / (pairing->new_count + 1)) {
        pair_by_place(pairing);
    } else {
        pair_in_order(pairing);
        pair_leftovers(pairing);
    }
}

/* The label, with a number if it is in use. `uses` counts by label, and cannot hold a zero. */
static string_id unique_name(struct map *uses, struct string_pool *strings, string_id label)
{
    const uintptr_t number = (uintptr_t)map_get(uses, label) + 1;
    map_put(uses, label, (void *)number); /* NOLINT(performance-no-int-to-ptr): a count. */
    if (number == 1)
        return label;
    AUTO_FREE char *name = xasprintf("%s (%zu)", pool_text(strings, label), (size_t)number);
    return pool_intern(strings, name);
}

/* Gives each new closure its partner's name or a fresh one, also in `names`, by its ID. */
static void adopt_family(struct closure_registry *registry, const struct pairing *pairing,
                         struct string_pool *strings, string_id *names)
{
    for (size_t j = 0; j < pairing->new_count; j++) {
        struct known_closure closure = pairing->new[j];
        string_id *name = &names[closure.name];
        closure.profile_number = registry->profile_count;
        if (pairing->partners[j] == UNPAIRED) {
            AUTO_FREE char *fresh =
                xasprintf("%s #%zu", pool_text(strings, closure.label), registry->known.count);
            *name = closure.name = pool_intern(strings, fresh);
            vec_push(&registry->known, closure);
        } else {
            *name = closure.name = pairing->old[pairing->partners[j]].name;
            pairing->old[pairing->partners[j]] = closure;
        }
    }
}

static void pair_all(struct closure_registry *registry, struct census *census, string_id *names)
{
    closure_list *seen = &census->closures;
    vec_sort(&registry->known, compare_closures);
    vec_sort(seen, compare_closures);
    /* Growing it later would move the family that is being paired. */
    vec_reserve(&registry->known, seen->count);
    const closure_list old = registry->known;
    AUTO_FREE size_t *partners = xcalloc(seen->count, sizeof *partners);
    for (size_t first = 0, end; first < seen->count; first = end) {
        const string_id family = seen->items[first].family;
        const size_t old_first = vec_count_up_to(&old, family, family - 1);
        end = vec_count_up_to(seen, family, family);
        const struct pairing pairing = {old.items + old_first, seen->items + first,
                                        vec_count_up_to(&old, family, family) - old_first,
                                        end - first, partners};
        pair_family(&pairing);
        adopt_family(registry, &pairing, census->strings, names);
    }
}

string_id *closures_name_functions(struct closure_registry *registry, const struct profile *profile,
                                   struct string_pool *strings)
{
    const size_t count = profile->functions.count;
    SCOPED(census_deinit)
    struct census census = {profile, strings, xcalloc(count + 1, sizeof(string_id)),
                            xcalloc(count + 1, sizeof(uint32_t))};
    AUTO_FREE void *firsts = xcalloc(pool_count(&profile->strings), sizeof(function_id[2]));
    registry->profile_count++;
    for (function_id id = 1; id <= count; id++)
        parse_function(&census, id, firsts);
    if (!census.closures.count)
        return TAKE(census.names);
    observe_samples(&census);
    AUTO_FREE string_id *names = xcalloc(census.closures.count + 1, sizeof *names);
    pair_all(registry, &census, names);
    for (function_id id = 1; id <= count; id++)
        if (census.closure_ids[id])
            census.names[id] = names[census.closure_ids[id]];
    return TAKE(census.names);
}

static int compare_latest_first(const void *first, const void *second)
{
    const struct known_closure *a = first, *b = second;
    const int order = COMPARE(b->profile_number, a->profile_number);
    return order ? order : compare_closures(a, b);
}

string_id *closures_latest_names(struct closure_registry *registry, struct string_pool *strings)
{
    string_id *latest = xcalloc(pool_count(strings), sizeof *latest);
    SCOPED(map_deinit) struct map uses = {0};
    vec_sort(&registry->known, compare_latest_first);
    vec_each (closure, &registry->known)
        latest[closure->name] = unique_name(&uses, strings, closure->label);
    return latest;
}

void closures_deinit(struct closure_registry *registry)
{
    vec_free(&registry->known);
}
