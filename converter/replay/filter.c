#include "converter/replay/filter.h"

#define KERNEL_LONGEST_TASK_NAME 15

bool sample_filter_has_name(const struct sample_filter *filter, const char *name)
{
    const bool may_be_cut = strlen(name) == KERNEL_LONGEST_TASK_NAME;
    vec_each (wanted, &filter->names)
        if (may_be_cut ? text_starts_with(*wanted, name) : text_equals(*wanted, name))
            return true;
    return false;
}

bool sample_filter_has_thread(const struct sample_filter *filter, const struct thread *thread)
{
    bool has_pid = !filter->pids.count;
    vec_each (pid, &filter->pids)
        has_pid |= *pid == thread->process->pid;
    return has_pid && (!filter->names.count || sample_filter_has_name(filter, thread->name) ||
                       sample_filter_has_name(filter, thread->process->name));
}

struct time_range sample_filter_timestamps(const struct sample_filter *filter, uint64_t first_time)
{
    const struct time_range range = filter->time;
    const uint64_t latest_given = range.to == UINT64_MAX ? range.from : range.to;
    if (!range.is_relative && latest_given >= first_time)
        return range;
    const uint64_t room = UINT64_MAX - first_time;
    return (struct time_range){range.from ? first_time + MIN_OF(range.from, room) : 0,
                               first_time + MIN_OF(range.to, room)};
}
