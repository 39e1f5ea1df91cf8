#include "converter/pprof/assemble.h"

#include "lib/kernel/kernel_frames.h"

#define LINUX_CLOCK_REALTIME 0

static void set_times(const struct sampler *sampler, struct profile *profile)
{
    const struct recording_facts *facts = sampler->system->facts;
    const uint64_t first = sampler->first_kept_time;
    profile->duration_nanos = (int64_t)MIN_OF(sampler->last_kept_time - first, INT64_MAX);
    /* A lone sample stands for one period. */
    if (first && !profile->duration_nanos &&
        text_equals(profile_text(profile, profile->period_type.unit), "nanoseconds"))
        profile->duration_nanos = profile->period;
    if (facts->wall_clock)
        profile->time_nanos =
            (int64_t)(facts->wall_clock + (first ? first - facts->wall_clock_sample_time : 0));
    else if (facts->events.list.count && facts->events.list.items[0]->clock == LINUX_CLOCK_REALTIME)
        profile->time_nanos = (int64_t)first;
}

static void add_comments(const struct sampler *sampler, struct profile *profile)
{
    const struct recording_facts *facts = sampler->system->facts;
    profile_add_comment(profile, COMMENT_PERF_VERSION, facts->perf_version);
    profile_add_comment(profile, COMMENT_PERF_COMMAND, facts->command);
    profile_add_comment(profile, COMMENT_ARCHITECTURE,
                        facts->architecture ? facts->architecture : sampler->stacks.machine_name);
    profile_add_comment(profile, COMMENT_KERNEL_RELEASE, facts->kernel_release);
}

static void add_stops(struct conversion *conversion, const uint64_t *stops, const char *binary)
{
    for (int cause = 0; cause < STOP_CAUSE_COUNT; cause++)
        if (stops[cause])
            vec_push(&conversion->stops,
                     (struct stop_total){cause, binary ? xstrdup(binary) : NULL, stops[cause]});
}

static int compare_stops(const void *left, const void *right)
{
    const struct stop_total *a = left, *b = right;
    if (a->samples != b->samples)
        return COMPARE(b->samples, a->samples);
    if (a->cause != b->cause)
        return COMPARE(a->cause, b->cause);
    return strcmp(a->binary ? a->binary : "", b->binary ? b->binary : "");
}

static void account_for_stacks(const struct sampler *sampler, struct conversion *conversion)
{
    conversion->stacks = sampler->stacks.built;
    conversion->unwound = sampler->stacks.unwound;
    conversion->stopped_short = sampler->stacks.stopped_short;
    add_stops(conversion, sampler->stacks.stops, NULL);
    vec_each (binary, &sampler->system->binaries.list)
        add_stops(conversion, (*binary)->stops, (*binary)->path);
    vec_sort(&conversion->stops, compare_stops);
    vec_each (event, &sampler->system->facts->events.list)
        conversion->stack_copy_size =
            MAX_OF(conversion->stack_copy_size, (*event)->stack_copy_size);
}

struct error *assemble(struct sampler *sampler, struct conversion *conversion)
{
    struct recorded_system *system = sampler->system;
    system_shut_down(system);
    TRY(assemble_columns(sampler, conversion));
    set_times(sampler, sampler->profile);
    add_comments(sampler, sampler->profile);
    assemble_locations(system, sampler->profile);
    account_for_stacks(sampler, conversion);
    conversion->has_partial_mappings = system->has_partial_mappings;
    if (system->options->names_host_kernel)
        kernel_frames_name_from_host(sampler->profile, &system->host_kallsyms,
                                     system_is_this_one(system), system->options->observer);
    return NULL;
}
