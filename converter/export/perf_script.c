/* The text of perf script -F +pid, without the offsets into functions. */
#include "converter/export/script_text.h"
#include "converter/export/writers.h"
#include "lib/base/clock.h"
#include "lib/base/limits.h"

/* Some readers count samples and ignore periods, so a profile's stack comes once for each. */
static bool can_repeat_stacks(struct export_source *source)
{
    if (source->spool)
        return false;
    double samples = 0, frames = 0;
    for (struct export_sample sample; export_next(source, &sample);) {
        const double count = sample.event->is_wait ? 1 : (double)sample.count;
        samples += count;
        for (uint32_t i = 0; i < sample.depth; i++)
            frames +=
                count * MAX_OF(profile_location(source->profile, sample.stack[i])->line_count, 1);
    }
    export_rewind(source);
    return samples <= LIMIT_REPEATED_SAMPLES && frames <= LIMIT_REPORT_FRAMES;
}

static struct script_heading heading_of(struct script_text *text,
                                        const struct export_sample *sample)
{
    const struct export_task *task = sample->task;
    return (struct script_heading){
        .name = script_text_word(text, *task->thread_name ? task->thread_name : task->process_name),
        .event = script_text_word(text, sample->event->name),
        .pid = task->pid,
        .tid = task->tid ? task->tid : task->pid,
        .cpu = sample->cpu,
        .has_cpu = sample->has_cpu};
}

struct error *perf_script_write(struct export_source *source, struct output *output)
{
    SCOPED(script_text_deinit) struct script_text text = {source->profile, output};
    const bool repeats = can_repeat_stacks(source);
    uint64_t made_up_time = source->end;
    for (struct export_sample sample;
         !output_reader_left(output) && export_next(source, &sample);) {
        struct script_heading heading = heading_of(&text, &sample);
        const uint64_t copies = repeats && !sample.event->is_wait ? MAX_OF(sample.count, 1) : 1;
        const uint64_t unit =
            sample.has_time && !sample.event->is_wait ? 0 : export_unit_nanos(sample.event->unit);
        for (uint64_t i = 0; i < copies; i++) {
            heading.period = sample.value / copies + (i < sample.value % copies);
            if (!sample.has_time && !source->end)
                made_up_time += unit ? heading.period * unit : NANOS_PER_MILLI;
            /* As in perf's own recordings, a wait has the time of its end. */
            heading.time = sample.has_time ? sample.time + heading.period * unit : made_up_time;
            script_text_write(&text, &heading, sample.stack, sample.depth);
        }
    }
    return export_check(source);
}
