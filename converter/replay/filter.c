#include "converter/replay/filter.h"

#include <time.h>

#include "lib/base/clock.h"

#define SECONDS_PER_DAY 86400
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

/* The first time that the clock shows this, from `earliest` on. */
static uint64_t next_date_at(uint64_t time_of_day, uint64_t earliest)
{
    const time_t seconds = (time_t)(earliest / NANOS_PER_SECOND);
    const int clock = (int)(time_of_day / NANOS_PER_SECOND % SECONDS_PER_DAY);
    struct tm day;
    uint64_t date = 0;
    for (int days = 0; days < 2 && date < earliest && localtime_r(&seconds, &day); days++) {
        day = (struct tm){clock % 60, clock / 60 % 60, clock / 3600,  day.tm_mday + days,
                          day.tm_mon, day.tm_year,     .tm_isdst = -1};
        date = (uint64_t)mktime(&day) * NANOS_PER_SECOND + time_of_day % NANOS_PER_SECOND;
    }
    return date;
}

static struct time_range dates_to_timestamps(struct time_range range, uint64_t first_time,
                                             uint64_t first_date)
{
    /* A range may start somewhat before the recording does. */
    const uint64_t lead = MIN_OF(first_date, SECONDS_PER_DAY / 4 * NANOS_PER_SECOND);
    if (range.form == TIME_OF_DAY && range.from)
        range.from = next_date_at(range.from, first_date - lead);
    if (range.form == TIME_OF_DAY && range.to != UINT64_MAX)
        range.to = next_date_at(range.to, range.from ? range.from : first_date - lead);
    if (range.to < first_date)
        return (struct time_range){UINT64_MAX, 0};
    return (struct time_range){range.from > first_date ? first_time + (range.from - first_date) : 0,
                               first_time + MIN_OF(range.to - first_date, UINT64_MAX - first_time)};
}

struct time_range sample_filter_timestamps(const struct sample_filter *filter, uint64_t first_time,
                                           uint64_t first_date)
{
    const struct time_range range = filter->time;
    if (range.form != TIME_IN_SECONDS)
        return dates_to_timestamps(range, first_time, first_date);
    const uint64_t latest_given = range.to == UINT64_MAX ? range.from : range.to;
    if (!range.is_relative && latest_given >= first_time)
        return range;
    const uint64_t room = UINT64_MAX - first_time;
    return (struct time_range){range.from ? first_time + MIN_OF(range.from, room) : 0,
                               first_time + MIN_OF(range.to, room)};
}
