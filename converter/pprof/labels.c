#include "converter/pprof/labels.h"

const char *const label_keys[] = {"pid", "comm", "thread", "container", "pmu",
                                  "tid", "cpu",  "time",   NULL};

struct label_maker {
    struct profile *profile;
    unsigned chosen;
    struct pprof_label labels[COUNT_OF(label_keys)];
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

label_set_id labels_make(const struct recorded_system *system, const struct label_source *source,
                         struct profile *profile)
{
    const struct perf_sample *sample = source->sample;
    const struct process *process = source->thread->process;
    const struct process_state *state = process->data;
    const uint64_t fields = source->event->sample_type;
    const char *container = system_container(system, sample->cgroup);
    struct label_maker maker = {.profile = profile, .chosen = system->options->labels};
    if (fields & SAMPLE_TID) {
        add_number(&maker, LABEL_PID, (int32_t)sample->pid);
        add_number(&maker, LABEL_TID, (int32_t)sample->tid);
    }
    add_text(&maker, LABEL_COMM, process->name);
    add_text(&maker, LABEL_THREAD, source->thread->name);
    add_text(&maker, LABEL_CONTAINER, container || !state ? container : state->container);
    add_text(&maker, LABEL_PMU, source->pmu);
    if (fields & SAMPLE_CPU)
        add_number(&maker, LABEL_CPU, (int32_t)sample->cpu);
    if (fields & SAMPLE_TIME)
        add_number(&maker, LABEL_TIME, (int64_t)sample->time);
    return profile_intern_labels(profile, maker.labels, maker.count);
}
