#include "lib/perfdata/events.h"

#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/perfdata/event_names.h"

#define SMALLEST_ATTRIBUTE 64
#define FIELD_SIZE sizeof(uint64_t)
#define PERF_WAIT_EVENT "offcpu-time"
/* The size of a stack in perf's BPF program. */
#define PERF_WAIT_FRAMES 32

static bool has_bit(uint64_t bits, enum attribute_bit position, bool big_endian)
{
    return bits >> (big_endian ? 63 - position : position) & 1;
}

/* An older, shorter attribute runs out, and its missing fields read as zero. */
void event_parse_attribute(struct cursor fields, struct recorded_event *event)
{
    event->type = cursor_u32(&fields);
    cursor_skip(&fields, sizeof(uint32_t)); /* Its size. */
    event->config = cursor_u64(&fields);
    event->period_or_frequency = cursor_u64(&fields);
    event->sample_type = cursor_u64(&fields);
    event->read_format = cursor_u64(&fields);
    const uint64_t bits = cursor_u64(&fields);
    cursor_skip(&fields, 3 * FIELD_SIZE); /* Wake-ups and breakpoints. */
    event->branch_sample_type = cursor_u64(&fields);
    event->user_register_mask = cursor_u64(&fields);
    event->stack_copy_size = cursor_u32(&fields);
    const int32_t clock = (int32_t)cursor_u32(&fields);
    event->interrupt_register_mask = cursor_u64(&fields);
    cursor_skip(&fields, sizeof(uint32_t)); /* The AUX watermark. */
    event->most_frames = cursor_u16(&fields);

    event->clock = has_bit(bits, ATTRIBUTE_USE_CLOCKID, fields.big_endian) ? clock : -1;
    event->is_frequency = has_bit(bits, ATTRIBUTE_FREQ, fields.big_endian);
    event->is_precise = has_bit(bits, ATTRIBUTE_PRECISE, fields.big_endian) ||
                        has_bit(bits, ATTRIBUTE_PRECISE + 1, fields.big_endian);
    event->is_inherited = has_bit(bits, ATTRIBUTE_INHERIT, fields.big_endian);
    event->asks_for_build_ids = has_bit(bits, ATTRIBUTE_BUILD_ID, fields.big_endian);
    event->has_sample_id_all = has_bit(bits, ATTRIBUTE_SAMPLE_ID_ALL, fields.big_endian);
}

struct error *events_add_id(struct recorded_events *events, uint64_t id,
                            struct recorded_event *event)
{
    if (events->by_id.count >= LIMIT_EVENT_IDS)
        return error_new(ERROR_LIMIT, "it has over %zu event IDs", LIMIT_EVENT_IDS);
    map_put(&events->by_id, id, event);
    return NULL;
}

static char *first_name(struct recorded_events *events, const struct recorded_event *event)
{
    vec_each (early, &events->early_names)
        if (early->index == event->index && early->name)
            return TAKE(early->name);
    return event_default_name(event->type, event->config);
}

static void recognise_waits(struct recorded_event *event)
{
    if (event->type == EVENT_SOFTWARE && event->config == SOFTWARE_CONTEXT_SWITCHES &&
        text_equals(event->name, RECORDED_WAIT_EVENT))
        event->wait_form = WAIT_RECORDED;
    if (event->type != EVENT_SOFTWARE || event->config != SOFTWARE_BPF_OUTPUT ||
        !text_equals(event->name, PERF_WAIT_EVENT))
        return;
    event->wait_form = event->sample_type & SAMPLE_RAW ? WAIT_ENDED_IN_RAW : WAIT_ENDED;
    event->most_frames = PERF_WAIT_FRAMES;
}

void event_rename(struct recorded_event *event, struct text_span name)
{
    free(event->name);
    event->name = text_to_utf8(name.text, name.length);
    recognise_waits(event);
}

struct error *events_add(struct recorded_events *events, struct cursor attribute, struct cursor ids)
{
    if (attribute.left < SMALLEST_ATTRIBUTE)
        return error_new(ERROR_INPUT, "an event's description is damaged");
    if (events->list.count >= LIMIT_EVENTS)
        return error_new(ERROR_LIMIT, "it has over %d events", LIMIT_EVENTS);
    struct recorded_event *event = NEW(struct recorded_event);
    event->index = events->list.count;
    event_parse_attribute(attribute, event);
    event->name = first_name(events, event);
    recognise_waits(event);
    vec_push(&events->list, event);
    while (ids.left >= FIELD_SIZE)
        TRY(events_add_id(events, cursor_u64(&ids), event));
    return NULL;
}

void events_name(struct recorded_events *events, uint64_t id, size_t index, struct text_span name)
{
    if (!name.length)
        return;
    struct recorded_event *event = map_get(&events->by_id, id);
    if (!event && index < events->list.count)
        event = events->list.items[index];
    if (event) {
        event_rename(event, name);
    } else if (index < LIMIT_EVENTS && events->early_names.count < LIMIT_EVENTS) {
        vec_push(&events->early_names,
                 (struct early_name){index, text_to_utf8(name.text, name.length)});
    }
}

static uint64_t field_count(uint64_t sample_type, uint64_t fields)
{
    uint64_t count = 0;
    for (uint64_t present = sample_type & fields; present; present &= present - 1)
        count++;
    return count;
}

static uint64_t field_from_start(struct cursor body, uint64_t preceding)
{
    cursor_skip(&body, preceding * FIELD_SIZE);
    return cursor_u64(&body);
}

static struct cursor last_fields(struct cursor body, uint64_t count)
{
    const uint64_t distance = count * FIELD_SIZE;
    return cursor_at(body, distance <= body.left ? body.left - distance : UINT64_MAX);
}

static uint64_t field_from_end(struct cursor body, uint64_t following)
{
    body = last_fields(body, following + 1);
    return cursor_u64(&body);
}

/* perf makes sure that the ID is in the same place whatever the event, so any layout finds it. */
static uint64_t id_of(const struct perf_record *record, uint64_t layout)
{
    const bool is_sample = record->type == RECORD_SAMPLE;
    if (layout & SAMPLE_IDENTIFIER)
        return is_sample ? field_from_start(record->body, 0) : field_from_end(record->body, 0);
    if (!(layout & SAMPLE_ID))
        return 0;
    if (is_sample)
        return field_from_start(
            record->body, field_count(layout, SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_ADDR));
    return field_from_end(record->body, field_count(layout, SAMPLE_STREAM_ID | SAMPLE_CPU));
}

uint64_t record_time(const struct perf_record *record, uint64_t layout)
{
    if (!(layout & SAMPLE_TIME))
        return 0;
    if (record->type == RECORD_SAMPLE)
        return field_from_start(record->body,
                                field_count(layout, SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID));
    return field_from_end(record->body, field_count(layout, SAMPLE_ID | SAMPLE_STREAM_ID |
                                                                SAMPLE_CPU | SAMPLE_IDENTIFIER));
}

uint32_t record_thread(const struct perf_record *record)
{
    const struct recorded_event *event = record->event;
    if (!event || !event->has_sample_id_all || !(event->sample_type & SAMPLE_TID))
        return 0;
    const uint64_t trailer =
        SAMPLE_TID | SAMPLE_TIME | SAMPLE_ID | SAMPLE_STREAM_ID | SAMPLE_CPU | SAMPLE_IDENTIFIER;
    struct cursor task = last_fields(record->body, field_count(event->sample_type, trailer));
    cursor_skip(&task, sizeof(uint32_t)); /* The process. */
    return cursor_u32(&task);
}

void events_identify(const struct recorded_events *events, struct perf_record *record)
{
    record->event = NULL;
    record->time = 0;
    if (record->type >= RECORD_HEADER_ATTR || !events->list.count) {
        struct recorder_note note;
        record->time = record_parse_note(record, &note) ? note.time : 0;
        return;
    }
    const struct recorded_event *first = record->event = events->list.items[0];
    const bool is_sample = record->type == RECORD_SAMPLE;
    if (!is_sample && !first->has_sample_id_all)
        return;
    /* The records that perf makes up for tasks that were already running have the ID 0. */
    const uint64_t id = events->list.count > 1 ? id_of(record, first->sample_type) : 0;
    const struct recorded_event *owner = id ? map_get(&events->by_id, id) : first;
    record->event = owner || is_sample ? owner : first;
    const uint64_t time = record_time(record, (owner ? owner : first)->sample_type);
    record->time = time == UINT64_MAX ? 0 : time;
}

bool events_have_waits(const struct recorded_events *events)
{
    vec_each (event, &events->list)
        if ((*event)->wait_form)
            return true;
    return false;
}

bool events_have_late_waits(const struct recorded_events *events)
{
    vec_each (event, &events->list)
        if ((*event)->wait_form == WAIT_ENDED || (*event)->wait_form == WAIT_ENDED_IN_RAW)
            return true;
    return false;
}

bool event_is_clock(const struct recorded_event *event)
{
    return event->type == EVENT_SOFTWARE &&
           (event->config == SOFTWARE_CPU_CLOCK || event->config == SOFTWARE_TASK_CLOCK);
}

void events_deinit(struct recorded_events *events)
{
    vec_each (event, &events->list) {
        free((*event)->name);
        free(*event);
    }
    vec_each (early, &events->early_names)
        free(early->name);
    vec_free(&events->list);
    vec_free(&events->early_names);
    map_deinit(&events->by_id);
}
