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

static void account_for_stacks(const struct sampler *sampler, struct conversion *conversion)
{
    stop_totals_sort(&conversion->stops);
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
