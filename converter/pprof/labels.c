#include "converter/pprof/labels.h"

#include "lib/profile/conventions.h"
#include "lib/profile/moments.h"

const char *const label_keys[] = {"pid", "comm", "thread", "container", "pmu",
                                  "tid", "cpu",  "time",   STATE_KEY,   NULL};

#define RECENT_THREADS 16384

/* What a thread's last sample got. */
struct recent_labels {
    uint64_t thread_serial, names_version;
    const struct recorded_event *event;
    enum wait_state state;
    uint64_t moment;
    label_set_id labels;
};

struct label_maker {
    struct profile *profile;
    unsigned chosen;
    struct pprof_label labels[COUNT_OF(label_keys) + 1];
    size_t count;
};

static struct pprof_label *add_label(struct label_maker *maker, enum label_choice choice)
{
    struct pprof_label *label = &maker->labels[maker->count++];
    label->key = profile_string(maker->profile, label_keys[__builtin_ctz(choice)]);
    return label;
}

/* The kernel cuts a name at 15 bytes, which may be inside a character. */
static void add_text(struct label_maker *maker, enum label_choice choice, const char *text)
{
    if (!(maker->chosen & choice) || !text || !*text)
        return;
    AUTO_FREE char *valid = text_to_utf8(text, strlen(text));
    add_label(maker, choice)->text = profile_string(maker->profile, valid);
}

static void add_number(struct label_maker *maker, enum label_choice choice, int64_t number)
{
    if (!(maker->chosen & choice))
        return;
    struct pprof_label *label = add_label(maker, choice);
    label->number = number;
    /* pprof drops a zero that has no unit. The key is the unit that it assumes for the others. */
    if (choice == LABEL_TIME)
        label->unit = profile_string(maker->profile, "nanoseconds");
    else if (!number)
        label->unit = label->key;
}

static uint64_t moment_for(const struct labeller *labeller, const struct stream_sample *sample)
{
    if (sample->is_sum)
        return UINT64_MAX;
    return labeller->chosen & LABEL_MOMENT
               ? moment_round(sample->time - MIN_OF(sample->first_time, sample->time))
               : 0;
}

static const char *state_of(const struct stream_sample *sample)
{
    static const char *const names[] = {[WAIT_SLEEPING] = STATE_SLEEPING,
                                        [WAIT_FOR_IO] = STATE_IO,
                                        [WAIT_RUNNABLE] = STATE_RUNNABLE};
    return sample->is_among_waits && !sample->event->wait_form ? STATE_RUNNING
                                                               : names[sample->state];
}

static label_set_id make_labels(const struct labeller *labeller, const struct stream_sample *sample)
{
    const struct sample_task *task = sample->task;
    const uint64_t unknown = sample->is_sum ? SAMPLE_CPU | SAMPLE_TIME : 0;
    const uint64_t fields = sample->event->sample_type & ~unknown;
    struct label_maker maker = {.profile = labeller->profile, .chosen = labeller->chosen};
    if (sample->is_among_waits && maker.chosen & LABEL_TID_AMONG_WAITS)
        maker.chosen |= LABEL_TID;
    if (fields & SAMPLE_TID) {
        add_number(&maker, LABEL_PID, (int32_t)task->pid);
        add_number(&maker, LABEL_TID, (int32_t)task->tid);
    }
    add_text(&maker, LABEL_COMM, task->process_name);
    add_text(&maker, LABEL_THREAD, task->thread_name);
    add_text(&maker, LABEL_CONTAINER, task->container);
    add_text(&maker, LABEL_PMU, sample->pmu);
    add_text(&maker, LABEL_STATE, state_of(sample));
    if (fields & SAMPLE_CPU)
        add_number(&maker, LABEL_CPU, (int32_t)sample->cpu);
    if (fields & SAMPLE_TIME)
        add_number(&maker, LABEL_TIME, (int64_t)sample->time);
    if (fields & SAMPLE_TIME && maker.chosen & LABEL_MOMENT)
        maker.labels[maker.count++] =
            (struct pprof_label){profile_string(maker.profile, MOMENT_KEY),
                                 .number = (int64_t)moment_for(labeller, sample)};
    return profile_intern_labels(maker.profile, maker.labels, maker.count);
}

/* Whether samples of one thread and event can differ in their labels, names aside. */
static bool labels_vary(unsigned chosen, const struct recorded_event *event)
{
    return chosen & (LABEL_CPU | LABEL_TIME) ||
           (chosen & LABEL_CONTAINER && event->sample_type & SAMPLE_CGROUP);
}

label_set_id labels_of(struct labeller *labeller, const struct stream_sample *sample)
{
    const struct sample_task *task = sample->task;
    if (!task)
        return 0;
    if (labels_vary(labeller->chosen, sample->event))
        return make_labels(labeller, sample);
    if (!labeller->recent)
        labeller->recent = xcalloc(RECENT_THREADS, sizeof *labeller->recent);
    struct recent_labels *recent = &labeller->recent[task->thread_serial % RECENT_THREADS];
    const uint64_t moment = moment_for(labeller, sample);
    if (recent->thread_serial != task->thread_serial || recent->moment != moment ||
        recent->names_version != task->names_version || recent->event != sample->event ||
        recent->state != sample->state)
        *recent = (struct recent_labels){
            task->thread_serial,          task->names_version, sample->event, sample->state, moment,
            make_labels(labeller, sample)};
    return recent->labels;
}

void labeller_deinit(struct labeller *labeller)
{
    free(labeller->recent);
}
