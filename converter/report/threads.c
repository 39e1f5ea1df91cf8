#include "converter/report/threads.h"

#include "lib/base/text.h"
#include "lib/profile/conventions.h"

static int64_t number_of(const struct profile *profile, label_set_id labels, const char *key)
{
    const struct pprof_label *label = profile_find_label(profile, labels, key);
    return label ? label->number : 0;
}

static const char *text_of(const struct profile *profile, label_set_id labels, const char *key)
{
    const struct pprof_label *label = profile_find_label(profile, labels, key);
    return profile_text(profile, label ? label->text : 0);
}

enum time_kind time_kind_of_wait(const struct profile *profile, label_set_id labels)
{
    const char *state = text_of(profile, labels, STATE_KEY);
    return text_equals(state, STATE_SLEEPING)   ? TIME_SLEEPING
           : text_equals(state, STATE_IO)       ? TIME_IO
           : text_equals(state, STATE_RUNNABLE) ? TIME_RUNNABLE
                                                : TIME_OTHER_WAIT;
}

/* A thread that renames itself has its last name. */
static uint32_t intern_thread(struct thread_times *threads, struct table *index,
                              struct thread_time thread)
{
    const uint32_t hash = thread.tid
                              ? hash_pair((uint64_t)thread.pid, (uint64_t)thread.tid)
                              : hash_bytes(thread.name, strlen(thread.name), (uint64_t)thread.pid);
    table_each_match (position, index, hash) {
        struct thread_time *known = &threads->list.items[position];
        if (known->pid == thread.pid && known->tid == thread.tid &&
            (thread.tid || text_equals(known->name, thread.name))) {
            known->name = thread.name;
            return position;
        }
    }
    table_add(index, hash, threads->list.count);
    vec_push(&threads->list, thread);
    return (uint32_t)threads->list.count - 1;
}

struct thread_times thread_times_of(const struct profile *profile)
{
    struct thread_times threads = {.off_cpu = profile_find_type(profile, TYPE_OFF_CPU)};
    if (threads.off_cpu == SIZE_MAX)
        return threads;
    const size_t cpu = profile_find_type(profile, TYPE_CPU);
    SCOPED(table_deinit) struct table index = {0};
    vec_reserve(&threads.list, 1);
    threads.of_labels = xcalloc(profile->label_sets.count + 1, sizeof *threads.of_labels);
    for (label_set_id id = 0; id <= profile->label_sets.count; id++)
        threads.of_labels[id] = intern_thread(&threads, &index,
                                              (struct thread_time){text_of(profile, id, "thread"),
                                                                   number_of(profile, id, "pid"),
                                                                   number_of(profile, id, "tid")});
    vec_each (sample, &profile->samples) {
        struct thread_time *thread = &threads.list.items[threads.of_labels[sample->labels]];
        const int64_t *values = profile_values(profile, sample);
        const double running = cpu == SIZE_MAX ? 0 : (double)values[cpu];
        thread->nanos[TIME_RUNNING] += running;
        thread->nanos[time_kind_of_wait(profile, sample->labels)] +=
            (double)values[threads.off_cpu];
        thread->wall += running + (double)values[threads.off_cpu];
    }
    return threads;
}

void thread_times_deinit(struct thread_times *threads)
{
    vec_free(&threads->list);
    free(threads->of_labels);
}
