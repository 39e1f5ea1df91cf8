#include "converter/export/otlp.h"

#include "converter/export/otlp_dictionary.h"
#include "converter/export/writers.h"
#include "lib/base/text.h"

/* Some receivers take several values in a sample for several types, so each has one. */
struct kept_sample {
    Otlp__Sample message;
    int64_t value;
    uint64_t date;
};

struct event_profile {
    const struct export_event *event; /* The first of its type. */
    VEC(void *) samples;
    uint64_t first_date, end_date;
    bool has_times;
};

struct process_resource {
    const struct export_task *task;
    VEC(struct event_profile) profiles;
};

struct attribute_set {
    int32_t *indices;
    size_t count;
};

typedef VEC(void *) message_list;

struct otlp_request {
    const struct export_source *source;
    const otlp_pairs *attributes;
    struct otlp_dictionary dictionary;
    VEC(struct process_resource) resources;
    struct table resource_index;
    struct map attribute_sets; /* From a label set and a CPU. */
};

struct otlp_request *otlp_request_create(const struct export_source *source,
                                         const otlp_pairs *attributes)
{
    const struct otlp_request request = {source, attributes, otlp_dictionary_of(source->profile)};
    return xmemdup(&request, sizeof request);
}

void otlp_request_destroy(struct otlp_request *request)
{
    vec_each (resource, &request->resources) {
        vec_each (profile, &resource->profiles)
            vec_free(&profile->samples);
        vec_free(&resource->profiles);
    }
    vec_free(&request->resources);
    table_deinit(&request->resource_index);
    map_deinit(&request->attribute_sets);
    otlp_dictionary_deinit(&request->dictionary);
    free(request);
}

static struct process_resource *resource_of(struct otlp_request *request,
                                            const struct export_task *task)
{
    const uint32_t hash = hash_bytes(task->process_name, strlen(task->process_name), task->pid);
    table_each_match (position, &request->resource_index, hash) {
        const struct export_task *known = request->resources.items[position].task;
        if (known->pid == task->pid && text_equals(known->process_name, task->process_name) &&
            text_equals(known->container, task->container))
            return &request->resources.items[position];
    }
    table_add(&request->resource_index, hash, request->resources.count);
    vec_push(&request->resources, (struct process_resource){task});
    return vec_last(&request->resources);
}

static struct event_profile *profile_of(struct process_resource *resource,
                                        const struct export_event *event)
{
    vec_each (profile, &resource->profiles)
        if (text_equals(profile->event->type, event->type))
            return profile;
    vec_push(&resource->profiles, (struct event_profile){event, .first_date = UINT64_MAX});
    return vec_last(&resource->profiles);
}

/* A label's name in the semantic conventions, or else its own. NULL if it goes elsewhere. */
static const char *attribute_key(const char *label)
{
    static const char *const elsewhere[] = {"pid", "comm", "container", "cpu", "time"};
    for (size_t i = 0; i < COUNT_OF(elsewhere); i++)
        if (text_equals(label, elsewhere[i]))
            return NULL;
    return text_equals(label, "tid")      ? "thread.id"
           : text_equals(label, "thread") ? "thread.name"
                                          : label;
}

static struct attribute_set make_attributes(struct otlp_dictionary *dictionary,
                                            const struct export_sample *sample)
{
    const struct profile *profile = dictionary->profile;
    const struct label_set set = profile_labels(profile, sample->task->labels);
    AUTO_VEC VEC(int32_t) indices = {0};
    SCOPED(pool_deinit) struct string_pool keys = {0};
    for (uint32_t i = 0; i < set.count; i++) {
        const struct pprof_label *label = &set.labels[i];
        const char *key = attribute_key(profile_text(profile, label->key));
        /* pprof lets a key repeat, and OTLP does not. */
        const size_t key_count = pool_count(&keys);
        if (!key || pool_intern(&keys, key) < key_count)
            continue;
        Otlp__Value *value = otlp_keep_value(
            dictionary, label->text ? profile_text(profile, label->text) : NULL, label->number);
        const char *unit = profile_text(profile, label->unit == label->key ? 0 : label->unit);
        vec_push(&indices, otlp_attribute(dictionary, key, value, unit));
    }
    if (sample->has_cpu)
        vec_push(&indices, otlp_attribute(dictionary, "cpu.logical_number",
                                          otlp_keep_value(dictionary, NULL, sample->cpu), ""));
    if (!indices.count)
        return (struct attribute_set){0};
    return (struct attribute_set){
        arena_copy(&dictionary->arena, indices.items, indices.count * sizeof(int32_t)),
        indices.count};
}

static const struct attribute_set *attributes_of(struct otlp_request *request,
                                                 const struct export_sample *sample)
{
    const uint64_t key =
        (uint64_t)sample->task->labels << 32 | (sample->has_cpu ? sample->cpu : UINT32_MAX);
    if (!map_get(&request->attribute_sets, key)) {
        struct attribute_set set = make_attributes(&request->dictionary, sample);
        map_put(&request->attribute_sets, key, OTLP_KEEP(&request->dictionary, set));
    }
    return map_get(&request->attribute_sets, key);
}

void otlp_request_add(struct otlp_request *request, const struct export_sample *sample)
{
    const struct export_source *source = request->source;
    struct kept_sample made = {OTLP__SAMPLE__INIT, (int64_t)sample->value, source->start_date};
    made.date += sample->has_time ? sample->time - source->start : 0;
    struct kept_sample *kept = OTLP_KEEP(&request->dictionary, made);
    const struct attribute_set *attributes = attributes_of(request, sample);
    kept->message.stack_index = otlp_stack(&request->dictionary, sample->stack, sample->depth);
    kept->message.n_attribute_indices = attributes->count;
    kept->message.attribute_indices = attributes->indices;
    kept->message.n_values = 1;
    kept->message.values = &kept->value;
    kept->message.timestamps_unix_nano = &kept->date;

    struct event_profile *profile = profile_of(resource_of(request, sample->task), sample->event);
    vec_push(&profile->samples, &kept->message);
    const uint64_t length =
        sample->has_time ? 1 : (uint64_t)MAX_OF(source->profile->duration_nanos, 1);
    profile->first_date = MIN_OF(profile->first_date, kept->date);
    profile->end_date = MAX_OF(profile->end_date, kept->date + length);
    profile->has_times |= sample->has_time;
}

static void *keep_list(struct otlp_dictionary *dictionary, const message_list *list)
{
    return list->count ? arena_copy(&dictionary->arena, list->items, list->count * sizeof(void *))
                       : NULL;
}

/* Pyroscope makes a metric's name of the type, and refuses one such as "page-faults". */
static Otlp__ValueType *keep_type(struct otlp_dictionary *dictionary, const char *name,
                                  const char *unit)
{
    AUTO_FREE char *plain = xstrdup(name);
    for (char *at = plain; (at = strpbrk(at, "-:"));)
        *at = '_';
    Otlp__ValueType type = OTLP__VALUE_TYPE__INIT;
    type.type_index = otlp_string(dictionary, plain);
    type.unit_index = otlp_string(dictionary, unit);
    return OTLP_KEEP(dictionary, type);
}

static Otlp__Profile *keep_profile(struct otlp_request *request, const struct event_profile *given)
{
    struct otlp_dictionary *dictionary = &request->dictionary;
    const struct export_source *source = request->source;
    Otlp__Profile profile = OTLP__PROFILE__INIT;
    profile.sample_type = keep_type(dictionary, given->event->type, given->event->unit);
    profile.n_samples = given->samples.count;
    profile.samples = (Otlp__Sample **)given->samples.items;
    for (size_t i = 0; i < profile.n_samples; i++)
        profile.samples[i]->n_timestamps_unix_nano = given->has_times;
    profile.time_unix_nano = given->first_date;
    profile.duration_nano = given->end_date - given->first_date;
    profile.period_type = profile.sample_type;
    profile.period = given->event->period;
    const struct sample_period period = measure_period(source->profile, &source->measure);
    if (!source->keeps_all_events && period.type.type) {
        profile.period_type = keep_type(dictionary, profile_text(source->profile, period.type.type),
                                        profile_text(source->profile, period.type.unit));
        profile.period = period.length;
    }
    return OTLP_KEEP(dictionary, profile);
}

/* The first value for a key stands. `text` is NULL for a number. */
static void add_pair(struct otlp_dictionary *dictionary, message_list *pairs, const char *key,
                     const char *text, int64_t number)
{
    vec_each (known, pairs)
        if (text_equals(((const Otlp__KeyValue *)*known)->key, key))
            return;
    Otlp__KeyValue pair;
    otlp__key_value__init(&pair);
    pair.key = otlp_keep_text(dictionary, key);
    pair.value = otlp_keep_value(dictionary, text, number);
    vec_push(pairs, OTLP_KEEP(dictionary, pair));
}

static void add_known(struct otlp_dictionary *dictionary, message_list *pairs, const char *key,
                      const char *text)
{
    if (text && *text)
        add_pair(dictionary, pairs, key, text, 0);
}

static Otlp__Resource *keep_resource(struct otlp_request *request, const struct export_task *task)
{
    struct otlp_dictionary *dictionary = &request->dictionary;
    const struct recording_facts *facts = request->source->facts;
    AUTO_VEC message_list pairs = {0};
    for (size_t i = request->attributes->count; i-- > 0;)
        add_pair(dictionary, &pairs, request->attributes->items[i].key,
                 request->attributes->items[i].value, 0);
    AUTO_FREE char *service =
        xasprintf("unknown_service%s%s", *task->process_name ? ":" : "", task->process_name);
    add_known(dictionary, &pairs, "service.name", service);
    if (task->pid)
        add_pair(dictionary, &pairs, "process.pid", NULL, task->pid);
    add_known(dictionary, &pairs, "process.executable.name", task->process_name);
    add_known(dictionary, &pairs, "container.id", task->container);
    add_known(dictionary, &pairs, "host.name", facts ? facts->hostname : NULL);
    Otlp__Resource resource = OTLP__RESOURCE__INIT;
    resource.n_attributes = pairs.count;
    resource.attributes = keep_list(dictionary, &pairs);
    return OTLP_KEEP(dictionary, resource);
}

static Otlp__ResourceProfiles *keep_process(struct otlp_request *request,
                                            const struct process_resource *given)
{
    struct otlp_dictionary *dictionary = &request->dictionary;
    AUTO_VEC message_list profiles = {0};
    vec_each (profile, &given->profiles)
        vec_push(&profiles, keep_profile(request, profile));
    Otlp__Scope scope;
    otlp__scope__init(&scope);
    scope.name = otlp_keep_text(dictionary, "perfport");
    scope.version = otlp_keep_text(dictionary, request->source->version);
    Otlp__ScopeProfiles scoped = OTLP__SCOPE_PROFILES__INIT;
    scoped.scope = OTLP_KEEP(dictionary, scope);
    scoped.n_profiles = profiles.count;
    scoped.profiles = keep_list(dictionary, &profiles);
    AUTO_VEC message_list scopes = {0};
    vec_push(&scopes, OTLP_KEEP(dictionary, scoped));
    Otlp__ResourceProfiles process = OTLP__RESOURCE_PROFILES__INIT;
    process.resource = keep_resource(request, given->task);
    process.n_scope_profiles = scopes.count;
    process.scope_profiles = keep_list(dictionary, &scopes);
    return OTLP_KEEP(dictionary, process);
}

struct error *otlp_request_encode(struct otlp_request *request, byte_buffer *encoded)
{
    AUTO_VEC message_list processes = {0};
    vec_each (resource, &request->resources)
        vec_push(&processes, keep_process(request, resource));
    Otlp__Request message = OTLP__REQUEST__INIT;
    message.n_resource_profiles = processes.count;
    message.resource_profiles = (Otlp__ResourceProfiles **)processes.items;
    message.dictionary = otlp_dictionary_finish(&request->dictionary);
    const size_t size = otlp__request__get_packed_size(&message);
    if (size > INT32_MAX)
        return error_hint(
            error_new(ERROR_LIMIT, "%s is too large for one OTLP message", request->source->name),
            "choose a part with --time, --pid or --comm");
    vec_reserve(encoded, size);
    encoded->count += otlp__request__pack(&message, encoded->items + encoded->count);
    return NULL;
}

struct error *otlp_write(struct export_source *source, struct output *output)
{
    SCOPED(otlp_pairs_deinit) otlp_pairs attributes = {0};
    TRY(otlp_read_attributes(&attributes));
    AUTO(otlp_request_destroy)
    struct otlp_request *request = otlp_request_create(source, &attributes);
    for (struct export_sample sample; export_next(source, &sample);)
        otlp_request_add(request, &sample);
    TRY(export_check(source));
    AUTO_VEC byte_buffer encoded = {0};
    TRY(otlp_request_encode(request, &encoded));
    output_write(output, encoded.items, encoded.count);
    return NULL;
}
