#include "converter/convert.h"

#include "converter/pprof/assemble.h"
#include "converter/replay/stream.h"
#include "converter/stacks/deferred.h"
#include "lib/base/limits.h"

#define RECORDS_BETWEEN_CHECKS 1024
#define KERNEL_LONGEST_TASK_NAME 15

struct converter {
    struct recorded_system system;
    struct sampler sampler;
    struct deferred_samples deferred;
};

static void converter_destroy(struct converter *converter)
{
    deferred_deinit(&converter->deferred);
    sampler_deinit(&converter->sampler);
    system_deinit(&converter->system);
    free(converter);
}
DEFINE_AUTO(struct converter *, converter_destroy)

bool sample_filter_has_name(const struct sample_filter *filter, const char *name)
{
    const bool may_be_cut = strlen(name) == KERNEL_LONGEST_TASK_NAME;
    vec_each (wanted, &filter->names)
        if (may_be_cut ? text_starts_with(*wanted, name) : text_equals(*wanted, name))
            return true;
    return false;
}

static void take_whole_sample(void *context, const struct recorded_event *event,
                              const struct perf_sample *sample)
{
    sampler_add(context, event, sample);
}

static bool take_sample(struct converter *converter, const struct perf_record *record)
{
    struct perf_sample sample;
    if (!record->event || !perf_sample_parse(record, &sample))
        return false;
    if (!deferred_hold(&converter->deferred, record, &sample))
        sampler_add(&converter->sampler, record->event, &sample);
    return true;
}

/* False if the record is too short for what it claims to be. */
static bool take_record(struct converter *converter, const struct perf_record *record,
                        struct conversion *conversion)
{
    switch (record->type) {
    case RECORD_SAMPLE:
        return take_sample(converter, record);
    case RECORD_CALLCHAIN_DEFERRED:
        return deferred_complete(&converter->deferred, record);
    case RECORD_LOST:
    case RECORD_LOST_SAMPLES:
        return totals_add_loss(&converter->sampler.totals, record);
    case RECORD_THROTTLE:
        conversion->throttles++;
        return true;
    default:
        return system_apply(&converter->system, record);
    }
}

/* What is kept of an honest recording is smaller than the recording, so the limit grows with it. */
static struct error *check_progress(const struct converter *converter,
                                    const struct recording *recording,
                                    const struct observer *observer)
{
    const struct recording_status status = recording_status(recording);
    observer_progress(observer, "converting", status.bytes_read, status.size);
    const uint64_t in_use = system_memory(&converter->system) +
                            sampler_memory(&converter->sampler) + converter->deferred.bytes_held;
    if (in_use <= LIMIT_CONVERSION_MEMORY + status.bytes_read)
        return NULL;
    return error_hint(error_new(ERROR_LIMIT, "cannot convert %s: it needs over %s of memory",
                                recording_name(recording), text_size(in_use).text),
                      "convert a part of it, with --time or --pid, or use fewer --labels");
}

static struct error *read_records(struct converter *converter, struct recording *recording,
                                  const struct observer *observer, struct conversion *conversion)
{
    for (uint64_t count = 1;; count++) {
        struct perf_record record;
        bool found;
        TRY(recording_next(recording, &record, &found));
        if (!found)
            return NULL;
        conversion->unreadable_records += !take_record(converter, &record, conversion);
        if (count % RECORDS_BETWEEN_CHECKS == 0 || record.type == RECORD_FORK)
            TRY(check_progress(converter, recording, observer));
    }
}

struct error *convert(struct recording *recording, const struct convert_options *options,
                      struct profile **profile, struct conversion *conversion)
{
    AUTO(profile_destroy) struct profile *made = profile_create();
    AUTO(converter_destroy) struct converter *converter = NEW(struct converter);
    system_init(&converter->system, recording, options);
    sampler_init(&converter->sampler, &converter->system, options, made);
    converter->sampler.stacks.account = conversion;
    converter->deferred =
        (struct deferred_samples){.take = take_whole_sample, .context = &converter->sampler};
    TRY(read_records(converter, recording, options->observer, conversion));
    deferred_flush(&converter->deferred);
    conversion->status = recording_status(recording);
    TRY(error_prefix(assemble(&converter->sampler, conversion), "cannot convert %s",
                     recording_name(recording)));
    *profile = TAKE(made);
    return NULL;
}

void conversion_deinit(struct conversion *conversion)
{
    vec_each (event, &conversion->events)
        free(event->name);
    vec_free(&conversion->events);
    stop_totals_deinit(&conversion->stops);
}
