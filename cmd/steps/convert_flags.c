#include "cmd/steps/convert_flags.h"

#include "cmd/cli/flags.h"
#include "cmd/steps/search.h"
#include "cmd/steps/time_range.h"

const struct flag flag_labels = {
    "labels", 0, "KEY,...",
    "label samples with these: pid, comm, thread, container, pmu, state (the "
    "default), tid, cpu, time; or none"};
const struct flag flag_pid = {"pid", 0, "PID,...", "keep only these processes' samples"};
const struct flag flag_comm = {"comm", 0, "NAME,...",
                               "keep only the processes or threads with these names"};
const struct flag flag_event = {"event", 0, "NAME", "keep only this event's samples"};
const struct flag flag_time = {"time", 0, "FROM,TO",
                               "keep only the samples in this range: seconds from the first "
                               "sample, timestamps as perf script prints them, or clock times"};

static struct error *add_label(const char *key, unsigned *labels)
{
    if (text_equals(key, "default"))
        *labels |= LABELS_BY_DEFAULT;
    if (text_equals(key, "default") || text_equals(key, "none"))
        return NULL;
    for (unsigned i = 0; label_keys[i]; i++) {
        if (text_equals(key, label_keys[i])) {
            *labels |= 1U << i;
            return NULL;
        }
    }
    return error_new(
        ERROR_USAGE,
        "--labels takes pid, comm, thread, container, pmu, state, tid, cpu, time, default "
        "or none, not '%s'",
        key);
}

static struct error *read_labels(const struct invocation *invocation, unsigned *labels)
{
    SCOPED(text_list_deinit) text_list keys = {0};
    flag_split(invocation, &flag_labels, ',', &keys);
    *labels = flag_given(invocation, &flag_labels) ? 0 : LABELS_BY_DEFAULT;
    vec_each (key, &keys)
        TRY(add_label(*key, labels));
    return NULL;
}

struct error *convert_settings_read(const struct invocation *invocation,
                                    struct convert_settings *settings)
{
    struct convert_options *options = &settings->options;
    AUTO_VEC pid_list pids = {0};
    TRY(flag_pids(invocation, &flag_pid, &pids));
    vec_append(&options->replay.filter.pids, pids.items, pids.count);
    flag_split(invocation, &flag_comm, ',', &options->replay.filter.names);
    if (flag_given(invocation, &flag_comm) && !options->replay.filter.names.count)
        return error_new(ERROR_USAGE, "--comm needs at least one name");
    options->replay.filter.event = flag_value(invocation, &flag_event, NULL);
    TRY(time_range_parse(flag_value(invocation, &flag_time, ","), &options->replay.filter.time));
    TRY(read_labels(invocation, &options->pprof.labels));
    search_read_path(invocation, &settings->search_path);
    options->replay.search_path = &settings->search_path;
    options->pprof.uses_perf_to_profile_names = invocation->command->is_run_by_pprof;
    options->replay.budget = options->pprof.budget = invocation->budget;
    options->replay.jobs = invocation->jobs;
    options->replay.observer = &invocation->console->observer;
    return NULL;
}

void convert_settings_deinit(struct convert_settings *settings)
{
    vec_free(&settings->options.replay.filter.pids);
    text_list_deinit(&settings->options.replay.filter.names);
    text_list_deinit(&settings->search_path);
}
