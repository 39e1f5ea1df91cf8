#include "converter/info/overview.h"

#include "lib/profile/binaries.h"
#include "lib/profile/measure.h"

static json_t *json_count(uint64_t count)
{
    return json_integer((json_int_t)MIN_OF(count, INT64_MAX));
}

static json_t *binaries_of(const struct profile *profile)
{
    SCOPED(profile_binaries_deinit) struct profile_binaries binaries = profile_binaries_of(profile);
    json_t *list = json_array();
    vec_each (binary, &binaries.list) {
        if (!binary->is_sampled)
            continue;
        json_array_append_new(
            list, json_pack("{so so so so so so}", "path", json_text(binary->path), "build_id",
                            json_text(binary->id.gnu ? binary->id.gnu : ""), "fallback_id",
                            json_text(binary->id.fallback), "weight_percent",
                            json_percent(binary->weight, binaries.weight), "self_percent",
                            json_percent(binary->leaf_weight, binaries.leaf_weight),
                            "named_percent", json_percent(binary->named_weight, binary->weight)));
    }
    return list;
}

struct process_total {
    int64_t pid;
    string_id name;
    double weight;
};

static int compare_identities(const void *left, const void *right)
{
    const struct process_total *a = left, *b = right;
    return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->name, b->name);
}

static int compare_weights(const void *left, const void *right)
{
    const struct process_total *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : compare_identities(left, right);
}

static struct process_total process_in(const struct profile *profile, struct label_set set)
{
    struct process_total process = {.pid = -1};
    for (uint32_t i = 0; i < set.count; i++) {
        const char *key = profile_text(profile, set.labels[i].key);
        if (text_equals(key, "pid") && !set.labels[i].text)
            process.pid = set.labels[i].number;
        else if (text_equals(key, "comm"))
            process.name = set.labels[i].text;
    }
    return process;
}

static json_t *processes_of(const struct profile *profile)
{
    AUTO_VEC VEC(struct process_total) totals = {0};
    for (label_set_id id = 0; id <= profile->label_sets.count; id++)
        vec_push(&totals, process_in(profile, profile_labels(profile, id)));
    const size_t type = profile_default_type(profile);
    vec_each (sample, &profile->samples)
        totals.items[sample->labels].weight += (double)profile_values(profile, sample)[type];
    vec_sort(&totals, compare_identities);
    size_t count = 0;
    double whole = 0;
    vec_each (total, &totals) {
        whole += total->weight;
        if (count && compare_identities(total, &totals.items[count - 1]) == 0)
            totals.items[count - 1].weight += total->weight;
        else if (total->pid >= 0 && total->weight != 0)
            totals.items[count++] = *total;
    }
    totals.count = count;
    vec_sort(&totals, compare_weights);
    json_t *list = json_array();
    vec_each (total, &totals)
        json_array_append_new(list,
                              json_pack("{sI so so}", "pid", (json_int_t)total->pid, "comm",
                                        json_text(profile_text(profile, total->name)),
                                        "weight_percent", json_percent(total->weight, whole)));
    return list;
}

static json_t *event_json(const char *name, json_t *samples, json_t *weight, const char *unit,
                          uint64_t lost)
{
    return json_pack("{so so so so so}", "name", json_text(name), "samples", samples, "weight",
                     weight, "unit", json_text(unit), "lost", json_count(lost));
}

static void add_recording(json_t *overview, const struct recording_facts *facts,
                          const struct replay_account *conversion)
{
    json_t *events = json_array();
    vec_each (event, &conversion->events)
        json_array_append_new(
            events,
            event_json(event->name, json_count(event->samples), json_count(event->weight),
                       event->is_clock || event->is_wait ? "nanoseconds" : "count", event->lost));
    const bool is_whole =
        conversion->status.ending == ENDING_WHOLE && !conversion->unreadable_records;
    json_object_update_new(
        overview, json_pack("{so so so so so so sb}", "hostname", json_text(facts->hostname),
                            "recorder", json_text(facts->recorder), "events", events, "samples",
                            json_count(conversion->samples), "lost", json_count(conversion->lost),
                            "throttles", json_count(conversion->throttles), "complete", is_whole));
}

static bool counts_samples(const struct profile *profile, struct value_type type)
{
    const char *name = profile_text(profile, type.type);
    return text_equals(name, "samples") || text_ends_with(name, "_samples") ||
           text_ends_with(name, "_sample");
}

struct column_total {
    int64_t kept, lost;
};

static struct column_total total_of(const struct profile *profile, size_t column)
{
    struct column_total total = {0};
    vec_each (sample, &profile->samples) {
        const bool is_lost =
            sample->depth && profile_location_is_marker(
                                 profile, profile_location(profile, sample->stack[0]), FRAME_LOST);
        int64_t *sum = is_lost ? &total.lost : &total.kept;
        *sum = value_add(*sum, profile_values(profile, sample)[column]);
    }
    return total;
}

/* Leaves out those at the end that only copy or sum the others. */
static size_t count_event_types(const struct profile *profile)
{
    const size_t count = measure_distinct_types(profile);
    const struct value_type *types = profile->sample_types.items;
    const bool ends_in_sums =
        count > 4 && text_equals(profile_text(profile, types[count - 1].type), TYPE_WALL) &&
        text_equals(profile_text(profile, types[count - 2].type), "samples");
    return ends_in_sums ? count - 2 : count;
}

/* A column of counts and the one after it are one event. Any other column is an event by itself. */
static void add_profile(json_t *overview, const struct profile *profile)
{
    json_t *events = json_array();
    struct column_total all = {0};
    bool has_counts = false;
    const size_t count = count_event_types(profile);
    for (size_t i = 0; i < count; i++) {
        const bool is_count = counts_samples(profile, profile->sample_types.items[i]);
        const struct column_total counts =
            is_count ? total_of(profile, i) : (struct column_total){0};
        i += is_count && i + 1 < count;
        const struct value_type type = profile->sample_types.items[i];
        json_array_append_new(events,
                              event_json(profile_text(profile, type.type),
                                         is_count ? json_integer(counts.kept) : json_null(),
                                         json_integer(total_of(profile, i).kept),
                                         profile_text(profile, type.unit), (uint64_t)counts.lost));
        all = (struct column_total){value_add(all.kept, counts.kept),
                                    value_add(all.lost, counts.lost)};
        has_counts |= is_count;
    }
    json_object_update_new(
        overview, json_pack("{sn sn so so sI sn sb}", "hostname", "recorder", "events", events,
                            "samples", has_counts ? json_integer(all.kept) : json_null(), "lost",
                            (json_int_t)all.lost, "throttles", "complete", true));
}

json_t *overview_create(const struct profile *profile, const struct recording *recording,
                        const struct replay_account *conversion)
{
    json_t *overview =
        json_pack("{ss so so so so so sI}", "kind", recording ? "recording" : "profile",
                  "architecture", json_text(profile_comment(profile, COMMENT_ARCHITECTURE)),
                  "kernel", json_text(profile_comment(profile, COMMENT_KERNEL_RELEASE)), "command",
                  json_text(profile_comment(profile, COMMENT_PERF_COMMAND)), "perf_version",
                  json_text(profile_comment(profile, COMMENT_PERF_VERSION)), "time_nanos",
                  profile->time_nanos ? json_integer(profile->time_nanos) : json_null(),
                  "duration_nanos", (json_int_t)profile->duration_nanos);
    if (recording)
        add_recording(overview, recording_facts(recording), conversion);
    else
        add_profile(overview, profile);
    json_object_set_new(overview, "processes", processes_of(profile));
    json_object_set_new(overview, "binaries", binaries_of(profile));
    return overview;
}
