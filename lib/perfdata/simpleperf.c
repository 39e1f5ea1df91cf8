#include "lib/perfdata/simpleperf.h"

#include "lib/base/limits.h"
#include "lib/base/text.h"

#define SWITCH_EVENT "sched:sched_switch"

/* Generic events keep perf's names, so that profiles from the two tools can be compared. */
static bool has_generic_name(const struct recorded_event *event)
{
    return event->type == EVENT_HARDWARE || event->type == EVENT_SOFTWARE ||
           event->type == EVENT_CACHE;
}

/* The line is NAME,TYPE,CONFIG. */
static void name_event(struct recorded_event *event, char *line)
{
    uint64_t numbers[2];
    for (size_t i = COUNT_OF(numbers); i-- > 0;) {
        char *comma = strrchr(line, ',');
        if (!comma || !text_parse_decimal(comma + 1, &numbers[i]))
            return;
        *comma = '\0';
    }
    if (*line && event->type == numbers[0] && event->config == numbers[1] &&
        !has_generic_name(event))
        event_rename(event, (struct text_span){line, strlen(line)});
}

/* There is a line for each event, in order. */
static void read_event_types(struct recorded_events *events, const char *lines)
{
    const char *line = lines;
    for (size_t i = 0; *line && i < events->list.count; i++) {
        const size_t length = strcspn(line, "\n");
        AUTO_FREE char *copy = xstrndup(line, length);
        name_event(events->list.items[i], copy);
        line += length + (line[length] == '\n');
    }
}

static const char *value_of(struct cursor section, const char *wanted)
{
    while (section.left) {
        const char *key = cursor_string(&section);
        const char *value = cursor_string(&section);
        if (text_equals(key, wanted))
            return value;
    }
    return "";
}

void simpleperf_read_meta_info(struct simpleperf_facts *facts, struct recorded_events *events,
                               struct cursor section)
{
    const char *version = value_of(section, "simpleperf_version");
    if (*version && !facts->version)
        facts->version = text_to_utf8(version, strlen(version));
    read_event_types(events, value_of(section, "event_type_info"));
    if (!text_equals(value_of(section, "trace_offcpu"), "true"))
        return;
    vec_each (event, &events->list)
        if (text_equals((*event)->name, SWITCH_EVENT))
            (*event)->wait_form = WAIT_BEGINS;
}

static void read_kallsyms(struct simpleperf_facts *facts, struct cursor body)
{
    const uint32_t size = cursor_u32(&body);
    const struct text_span text = cursor_padded_text(&body, size);
    facts->kallsyms.count = 0;
    buffer_append(&facts->kallsyms, text.text, text.length);
}

static void join_pieces(struct simpleperf_facts *facts, bool big_endian)
{
    struct cursor whole = cursor_over(facts->pieces.items, facts->pieces.count, big_endian);
    struct cursor header = cursor_take(&whole, RECORD_HEADER_SIZE);
    if (cursor_u32(&header) == RECORD_SIMPLEPERF_KALLSYMS)
        read_kallsyms(facts, whole);
    vec_free(&facts->pieces);
}

/* The events that it opens when a CPU comes online, or a thread is found, have new IDs. */
static struct error *read_event_ids(struct recorded_events *events, struct cursor body)
{
    const uint64_t count = cursor_u64(&body);
    struct cursor pairs = cursor_take_array(&body, count, 2 * sizeof(uint64_t));
    while (pairs.left) {
        const uint64_t index = cursor_u64(&pairs);
        const uint64_t id = cursor_u64(&pairs);
        if (index < events->list.count)
            TRY(events_add_id(events, id, events->list.items[index]));
    }
    return NULL;
}

struct error *simpleperf_read_record(struct simpleperf_facts *facts, struct recorded_events *events,
                                     const struct perf_record *record)
{
    switch (record->type) {
    case RECORD_SIMPLEPERF_KALLSYMS:
        read_kallsyms(facts, record->body);
        return NULL;
    case RECORD_SIMPLEPERF_PIECE:
        if (facts->pieces.count < LIMIT_FEATURE_BYTES)
            buffer_append(&facts->pieces, record->body.next, record->body.left);
        return NULL;
    case RECORD_SIMPLEPERF_PIECES_END:
        join_pieces(facts, record->body.big_endian);
        return NULL;
    case RECORD_SIMPLEPERF_EVENT_IDS:
        return read_event_ids(events, record->body);
    default:
        return NULL;
    }
}

void simpleperf_facts_deinit(struct simpleperf_facts *facts)
{
    free(facts->version);
    carried_names_deinit(&facts->names);
    vec_free(&facts->kallsyms);
    vec_free(&facts->pieces);
}
