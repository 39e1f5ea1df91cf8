#include "converter/diff/sites.h"

#include <math.h>

#include "lib/base/map.h"

#define ONE_SIDED_RATIO 10
/* With fewer samples on a side, a site's log ratio is far from normal. */
#define FEWEST_FOR_SCATTER 5
/* A few stacks may match by chance, where two callers share a helper. */
#define FEWEST_TWINS 8
#define TWINS_SHARE (1.0 / 3)
#define NO_CALLER UINT32_MAX

static void find_one_sided(struct site_map *sites)
{
    const struct run_table *table = sites->table;
    sites->is_one_sided = xcalloc(table->function_count, sizeof(bool));
    for (size_t function = 0; function < table->function_count; function++) {
        double base = 0, new = 0;
        for (size_t i = table->first_holder[function]; i < table->first_holder[function + 1]; i++) {
            const double *weights = table->stacks.items[table->holders[i]].weights;
            base += weights[SIDE_BASE] / table->weights[SIDE_BASE];
            new += weights[SIDE_NEW] / table->weights[SIDE_NEW];
        }
        sites->is_one_sided[function] = fmax(base, new) > ONE_SIDED_RATIO * fmin(base, new);
    }
}

static uint64_t print_of(code_function_id function)
{
    return (uint64_t)hash_pair(function, 1) << 32 | hash_pair(function, 2);
}

/* A stack's print is the sum of its functions', so that one of them can be taken off it. */
static void find_fleeting(struct site_map *sites)
{
    const struct run_table *table = sites->table;
    AUTO_FREE uint64_t *prints = xcalloc(table->stacks.count, sizeof *prints);
    SCOPED(map_deinit) struct map known = {0};
    for (size_t id = 0; id < table->stacks.count; id++) {
        for (uint32_t i = 0; i < table->stacks.items[id].depth; i++)
            prints[id] += print_of(table->stacks.items[id].functions[i]);
        map_put(&known, prints[id], &prints[id]);
    }
    sites->is_fleeting = xcalloc(table->function_count, sizeof(bool));
    for (code_function_id function = 0; function < table->function_count; function++) {
        double weight = 0, twin_weight = 0;
        size_t twins = 0;
        for (size_t i = table->first_holder[function]; i < table->first_holder[function + 1]; i++) {
            const struct run_stack *stack = &table->stacks.items[table->holders[i]];
            const double both = stack->weights[SIDE_BASE] + stack->weights[SIDE_NEW];
            const bool has_twin = stack->functions[0] != function &&
                                  map_get(&known, prints[table->holders[i]] - print_of(function));
            weight += both;
            twin_weight += has_twin ? both : 0;
            twins += has_twin;
        }
        sites->is_fleeting[function] = twins >= FEWEST_TWINS && twin_weight > TWINS_SHARE * weight;
    }
}

static uint64_t key_of(const struct site_map *sites, const struct run_stack *stack)
{
    uint32_t i = 1;
    while (i < stack->depth && !sites_trust_caller(sites, stack->functions[i]))
        i++;
    return (uint64_t)stack->functions[0] << 32 |
           (i < stack->depth ? stack->functions[i] : NO_CALLER);
}

static void group_stacks(struct site_map *sites)
{
    AUTO_VEC VEC(uint64_t) keys = {0};
    SCOPED(table_deinit) struct table index = {0};
    for (size_t id = 0; id < sites->table->stacks.count; id++) {
        const uint64_t key = key_of(sites, &sites->table->stacks.items[id]);
        size_t site = keys.count;
        table_each_match (i, &index, hash_pair(key, 0))
            if (i < keys.count && keys.items[i] == key)
                site = i;
        if (site == keys.count) {
            table_add(&index, hash_pair(key, 0), site);
            vec_push(&keys, key);
        }
        sites->site_of[id] = (uint32_t)site;
    }
    sites->count = keys.count;
}

static double mean_share(const struct run_table *table, double base, double new)
{
    return (base / table->weights[SIDE_BASE] + new / table->weights[SIDE_NEW]) / 2;
}

void sites_build(struct site_map *sites, const struct run_table *table)
{
    *sites = (struct site_map){.table = table,
                               .site_of = xcalloc(table->stacks.count, sizeof(uint32_t)),
                               .votes = xcalloc(table->stacks.count, sizeof(double))};
    find_one_sided(sites);
    find_fleeting(sites);
    group_stacks(sites);
    AUTO_VEC site_list sums = sites_sum(sites, NULL);
    for (size_t id = 0; id < table->stacks.count; id++) {
        const struct leaf_site *site = &sums.items[sites->site_of[id]];
        const double *weights = table->stacks.items[id].weights;
        sites->votes[id] = site->votes * mean_share(table, weights[SIDE_BASE], weights[SIDE_NEW]) /
                           (site->size * site->size);
    }
}

void sites_deinit(struct site_map *sites)
{
    free(sites->is_one_sided);
    free(sites->is_fleeting);
    free(sites->site_of);
    free(sites->votes);
}

site_list sites_sum(const struct site_map *sites, const bool *chosen)
{
    const struct run_table *table = sites->table;
    site_list sums = {xcalloc(sites->count, sizeof(struct leaf_site)), sites->count, sites->count};
    for (size_t id = 0; id < table->stacks.count; id++) {
        uint32_t next = !chosen || chosen[id] ? table->stacks.items[id].last_entry : 0;
        for (; next; next = table->entries.items[next - 1].next) {
            const struct run_entry *entry = &table->entries.items[next - 1];
            struct run_cost *sum =
                &sums.items[sites->site_of[id]].costs[run_side(table, entry->run)];
            sum->weight += entry->cost.weight;
            sum->squares += entry->cost.squares;
        }
    }
    vec_each (site, &sums) {
        const double base = site->costs[SIDE_BASE].weight, new = site->costs[SIDE_NEW].weight;
        site->votes = sqrt(fmin(base / table->weights[SIDE_BASE], new / table->weights[SIDE_NEW]));
        site->size = sqrt(mean_share(table, base, new));
    }
    return sums;
}

static double ratio_of(const struct leaf_site *site)
{
    return site->votes > 0 ? site->costs[SIDE_NEW].weight / site->costs[SIDE_BASE].weight : 0;
}

static int compare_ratios(const void *a, const void *b)
{
    return COMPARE(ratio_of(a), ratio_of(b));
}

double sites_median_ratio(const struct site_map *sites, const bool *chosen)
{
    AUTO_VEC site_list sums = sites_sum(sites, chosen);
    vec_sort(&sums, compare_ratios);
    double left = 0;
    vec_each (site, &sums)
        left += site->votes / 2;
    vec_each (site, &sums) {
        left -= site->votes;
        if (site->votes > 0 && left <= 0)
            return ratio_of(site);
    }
    return 0;
}

/* DerSimonian and Laird's estimate, after taking two standard deviations off Cochran's Q. */
double sites_scatter(const struct site_map *sites, const bool *chosen)
{
    AUTO_VEC site_list sums = sites_sum(sites, chosen);
    double count = 0, weights = 0, squared_weights = 0, first = 0, second = 0;
    vec_each (site, &sums) {
        if (site->votes <= 0)
            continue;
        const struct run_cost base = site->costs[SIDE_BASE], new = site->costs[SIDE_NEW];
        const double of_base = base.squares / (base.weight * base.weight);
        const double of_new = new.squares / (new.weight *new.weight);
        if (fmax(of_base, of_new) > 1.0 / FEWEST_FOR_SCATTER)
            continue;
        const double weight = 1 / (of_base + of_new), value = log(ratio_of(site));
        count++;
        weights += weight;
        squared_weights += weight * weight;
        first += weight * value;
        second += weight * value * value;
    }
    if (count < 2)
        return 0;
    const double excess =
        second - first * first / weights - (count - 1) - 2 * sqrt(2 * (count - 1));
    return excess > 0 ? excess / (weights - squared_weights / weights) : 0;
}
