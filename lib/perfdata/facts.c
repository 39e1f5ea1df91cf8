#include "lib/perfdata/facts.h"

#include "lib/base/limits.h"
#include "lib/base/text.h"

#define BUILD_ID_FIELD_SIZE 24
#define EVENT_UPDATE_NAME 2
#define SMALLEST_ATTRIBUTE 64

static struct text_span read_string(struct cursor *section)
{
    const uint32_t size = cursor_u32(section);
    return cursor_padded_text(section, size);
}

static void set_text(char **fact, struct text_span text)
{
    if (!text.length)
        return;
    free(*fact);
    *fact = text_to_utf8(text.text, text.length);
}

/* Early releases leave no other sign. */
static bool is_simpleperf(struct text_span program)
{
    AUTO_FREE char *path = text_to_utf8(program.text, program.length);
    return text_starts_with(path_base_name(path), "simpleperf");
}

static void read_command(struct recording_facts *facts, struct cursor section)
{
    AUTO_VEC byte_buffer line = {0};
    for (uint32_t count = cursor_u32(&section); count && section.left; count--) {
        const struct text_span word = read_string(&section);
        facts->simpleperf.is_writer |= !line.count && word.length && is_simpleperf(word);
        buffer_print(&line, line.count ? " " : "");
        buffer_append(&line, word.text, word.length);
    }
    set_text(&facts->command, (struct text_span){buffer_text(&line), line.count});
}

static void read_build_id(struct recording_facts *facts, uint16_t misc, struct cursor body)
{
    cursor_skip(&body, sizeof(uint32_t)); /* The machine's process ID. */
    const uint8_t *field = cursor_bytes(&body, BUILD_ID_FIELD_SIZE);
    const struct text_span path = cursor_padded_text(&body, body.left);
    if (!field || facts->build_ids.count >= LIMIT_BINARIES ||
        facts->paths.arena.total_bytes > LIMIT_FEATURE_BYTES)
        return;
    const size_t size = misc & MISC_BUILD_ID_SIZE ? field[PERFDATA_BUILD_ID_SIZE] : 0;
    const struct listed_build_id entry = {pool_intern_bytes(&facts->paths, path.text, path.length),
                                          (enum cpu_mode)(misc & MISC_MODE_MASK),
                                          recorded_build_id_from(field, size)};
    if (entry.id.hex[0])
        vec_push(&facts->build_ids, entry);
}

static void read_build_ids(struct recording_facts *facts, struct cursor section)
{
    while (section.left) {
        cursor_skip(&section, sizeof(uint32_t)); /* A record type, which perf does not fill in. */
        const uint16_t misc = cursor_u16(&section);
        const uint16_t size = cursor_u16(&section);
        if (size < RECORD_HEADER_SIZE)
            return;
        read_build_id(facts, misc, cursor_take(&section, size - RECORD_HEADER_SIZE));
    }
}

static void read_event_names(struct recording_facts *facts, struct cursor section)
{
    const uint32_t count = cursor_u32(&section);
    const uint32_t attribute_size = cursor_u32(&section);
    for (uint32_t i = 0; i < count && section.left; i++) {
        cursor_skip(&section, attribute_size);
        const uint32_t id_count = cursor_u32(&section);
        const struct text_span name = read_string(&section);
        struct cursor ids = cursor_take_array(&section, id_count, sizeof(uint64_t));
        events_name(&facts->events, cursor_u64(&ids), i, name);
    }
}

static void read_clock(struct recording_facts *facts, struct cursor section)
{
    cursor_skip(&section, 2 * sizeof(uint32_t)); /* The version and the clock. */
    facts->wall_clock = cursor_u64(&section);
    facts->wall_clock_sample_time = cursor_u64(&section);
    if (section.overrun)
        facts->wall_clock = 0;
}

static void read_hostname(struct recording_facts *facts, struct cursor section)
{
    set_text(&facts->hostname, read_string(&section));
}

static void read_kernel_release(struct recording_facts *facts, struct cursor section)
{
    set_text(&facts->kernel_release, read_string(&section));
}

static void read_version(struct recording_facts *facts, struct cursor section)
{
    set_text(&facts->perf_version, read_string(&section));
}

static void read_architecture(struct recording_facts *facts, struct cursor section)
{
    set_text(&facts->architecture, read_string(&section));
}

static void read_simpleperf_files(struct recording_facts *facts, struct cursor section)
{
    carried_names_read_structs(&facts->simpleperf.names, section);
}

static void read_simpleperf_files2(struct recording_facts *facts, struct cursor section)
{
    carried_names_read_messages(&facts->simpleperf.names, section);
}

static void read_simpleperf_meta_info(struct recording_facts *facts, struct cursor section)
{
    simpleperf_read_meta_info(&facts->simpleperf, &facts->events, section);
}

static void (*const feature_readers[])(struct recording_facts *, struct cursor) = {
    [FEATURE_BUILD_ID] = read_build_ids,
    [FEATURE_HOSTNAME] = read_hostname,
    [FEATURE_OSRELEASE] = read_kernel_release,
    [FEATURE_VERSION] = read_version,
    [FEATURE_ARCH] = read_architecture,
    [FEATURE_CMDLINE] = read_command,
    [FEATURE_EVENT_DESC] = read_event_names,
    [FEATURE_CLOCK_DATA] = read_clock,
    [FEATURE_SIMPLEPERF_FILES] = read_simpleperf_files,
    [FEATURE_SIMPLEPERF_META_INFO] = read_simpleperf_meta_info,
    [FEATURE_SIMPLEPERF_FILES2] = read_simpleperf_files2,
};

bool facts_wants_feature(uint64_t feature)
{
    return feature < COUNT_OF(feature_readers) && feature_readers[feature];
}

void facts_read_feature(struct recording_facts *facts, uint64_t feature, struct cursor section)
{
    if (!facts_wants_feature(feature))
        return;
    facts->simpleperf.is_writer |= feature >= FEATURE_SIMPLEPERF_FILES;
    feature_readers[feature](facts, section);
}

static void read_fact_note(struct recording_facts *facts, const struct recorder_note *note)
{
    const struct {
        const char *key;
        char **fact;
    } texts[] = {
        {NOTE_FACT_RECORDER, &facts->recorder},     {NOTE_FACT_UNWIND, &facts->unwind_mode},
        {NOTE_FACT_BACKEND, &facts->backend},       {NOTE_FACT_ARCHITECTURE, &facts->architecture},
        {NOTE_FACT_KERNEL, &facts->kernel_release}, {NOTE_FACT_HOSTNAME, &facts->hostname},
        {NOTE_FACT_COMMAND, &facts->command},       {NOTE_FACT_SCRIPT_NAMES, &facts->script_names},
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (text_equals(note->text, texts[i].key))
            set_text(texts[i].fact, (struct text_span){note->detail, strlen(note->detail)});
    if (text_equals(note->text, NOTE_FACT_STACK_SIZE))
        text_parse_decimal(note->detail, &facts->stack_size);
    if (text_equals(note->text, NOTE_FACT_WAITS))
        facts->waits_start = note->time;
    uint64_t wall_clock;
    if (text_equals(note->text, NOTE_FACT_WALL_CLOCK) &&
        text_parse_decimal(note->detail, &wall_clock)) {
        facts->wall_clock = wall_clock;
        facts->wall_clock_sample_time = note->time;
    }
}

static struct error *read_attribute_record(struct recording_facts *facts, struct cursor body)
{
    struct cursor size_field = cursor_at(body, sizeof(uint32_t));
    const uint32_t size = cursor_u32(&size_field);
    const struct cursor attribute = cursor_take(&body, size ? size : SMALLEST_ATTRIBUTE);
    return events_add(&facts->events, attribute, body);
}

struct error *facts_read_record(struct recording_facts *facts, const struct perf_record *record)
{
    struct cursor body = record->body;
    struct recorder_note note;
    if (record->type == RECORD_HEADER_ATTR)
        return read_attribute_record(facts, body);
    if (record->type == RECORD_HEADER_BUILD_ID) {
        read_build_id(facts, record->misc, body);
    } else if (record->type == RECORD_HEADER_FEATURE) {
        /* simpleperf writes no pipes, and what it says must be known before the first record. */
        const uint64_t feature = cursor_u64(&body);
        if (feature < FEATURE_SIMPLEPERF_FILES)
            facts_read_feature(facts, feature, body);
    } else if (record->type == RECORD_EVENT_UPDATE && cursor_u64(&body) == EVENT_UPDATE_NAME) {
        const uint64_t id = cursor_u64(&body);
        events_name(&facts->events, id, SIZE_MAX, cursor_padded_text(&body, body.left));
    } else if (record_parse_note(record, &note) && note.kind == NOTE_FACT) {
        read_fact_note(facts, &note);
    }
    return simpleperf_read_record(&facts->simpleperf, &facts->events, record);
}

void facts_deinit(struct recording_facts *facts)
{
    events_deinit(&facts->events);
    free(facts->hostname);
    free(facts->kernel_release);
    free(facts->architecture);
    free(facts->perf_version);
    free(facts->command);
    free(facts->recorder);
    free(facts->unwind_mode);
    free(facts->backend);
    free(facts->script_names);
    simpleperf_facts_deinit(&facts->simpleperf);
    vec_free(&facts->build_ids);
    pool_deinit(&facts->paths);
}

#define LINUX_CLOCK_REALTIME 0

uint64_t facts_date_of(const struct recording_facts *facts, uint64_t time)
{
    if (facts->wall_clock)
        return facts->wall_clock + (time ? time - facts->wall_clock_sample_time : 0);
    return facts->events.list.count && facts->events.list.items[0]->clock == LINUX_CLOCK_REALTIME
               ? time
               : 0;
}
