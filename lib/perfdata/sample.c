#include "lib/perfdata/sample.h"

#define FIELD_SIZE sizeof(uint64_t)
#define BRANCH_SIZE (3 * FIELD_SIZE)

static void skip_fields(struct cursor *body, uint64_t present)
{
    for (; present; present &= present - 1)
        cursor_skip(body, FIELD_SIZE);
}

static uint64_t field_if(struct cursor *body, uint64_t present)
{
    return present ? cursor_u64(body) : 0;
}

static struct cursor take_counters(struct cursor *body, uint64_t format)
{
    const uint64_t times = format & (READ_TIME_ENABLED | READ_TIME_RUNNING);
    const uint64_t fields = 1 + !!(format & READ_ID) + !!(format & READ_LOST);
    if (!(format & READ_GROUP))
        return cursor_take_array(body, fields + (uint64_t)__builtin_popcountll(times), FIELD_SIZE);
    const uint64_t count = cursor_u64(body);
    skip_fields(body, times);
    return cursor_take_array(body, count, fields * FIELD_SIZE);
}

bool perf_sample_next_counter(const struct recorded_event *leader, struct cursor *counters,
                              struct counter_value *value)
{
    const uint64_t format = leader->read_format;
    value->total = cursor_u64(counters);
    if (!(format & READ_GROUP))
        skip_fields(counters, format & (READ_TIME_ENABLED | READ_TIME_RUNNING));
    value->id = field_if(counters, format & READ_ID);
    skip_fields(counters, format & READ_LOST);
    return !counters->overrun;
}

static struct cursor take_branches(struct cursor *body, uint64_t branch_type)
{
    const uint64_t count = cursor_u64(body);
    skip_fields(body, branch_type & BRANCH_HW_INDEX);
    const struct cursor branches = cursor_take_array(body, count, BRANCH_SIZE);
    if (branch_type & BRANCH_COUNTERS)
        cursor_take_array(body, count, FIELD_SIZE);
    return branches;
}

static struct cursor take_registers(struct cursor *body, uint64_t mask, enum register_abi *abi)
{
    const uint64_t recorded = cursor_u64(body);
    *abi = !recorded                    ? REGISTER_ABI_NONE
           : recorded & REGISTER_ABI_32 ? REGISTER_ABI_32
                                        : REGISTER_ABI_64;
    return cursor_take_array(body, recorded ? (uint64_t)__builtin_popcountll(mask) : 0, FIELD_SIZE);
}

static struct cursor take_stack(struct cursor *body)
{
    const uint64_t size = cursor_u64(body);
    struct cursor copy = cursor_take(body, size);
    const uint64_t filled = field_if(body, size);
    return cursor_take(&copy, MIN_OF(filled, copy.left));
}

static void parse_fixed_fields(struct cursor *body, uint64_t layout, struct perf_sample *sample)
{
    skip_fields(body, layout & SAMPLE_IDENTIFIER);
    sample->address = field_if(body, layout & SAMPLE_IP);
    if (layout & SAMPLE_TID) {
        sample->pid = cursor_u32(body);
        sample->tid = cursor_u32(body);
    }
    sample->time = field_if(body, layout & SAMPLE_TIME);
    skip_fields(body, layout & (SAMPLE_ADDR | SAMPLE_ID | SAMPLE_STREAM_ID));
    if (layout & SAMPLE_CPU) {
        sample->cpu = cursor_u32(body);
        sample->after_cpu = cursor_u32(body);
    }
    sample->period = field_if(body, layout & SAMPLE_PERIOD);
}

/* Only page sizes and AUX data follow the cgroup, and nothing here uses them. */
static uint64_t read_cgroup(struct cursor *body, const struct recorded_event *event)
{
    const uint64_t layout = event->sample_type;
    skip_fields(body, (layout & (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT)) != 0);
    skip_fields(body, layout & (SAMPLE_DATA_SRC | SAMPLE_TRANSACTION));
    enum register_abi abi;
    if (layout & SAMPLE_REGS_INTR)
        take_registers(body, event->interrupt_register_mask, &abi);
    skip_fields(body, layout & SAMPLE_PHYS_ADDR);
    return cursor_u64(body);
}

/* The sample's own fields are those of whichever task made way for the one that had waited. */
static bool parse_wait(struct cursor raw, struct perf_sample *sample)
{
    /* perf writes the two IDs as one word, with the thread's in the top half. */
    const uint64_t task = cursor_u64(&raw);
    sample->pid = (uint32_t)task;
    sample->tid = (uint32_t)(task >> 32);
    sample->period = cursor_u64(&raw);
    const uint64_t count = cursor_u64(&raw);
    sample->call_chain = cursor_take_array(&raw, count, FIELD_SIZE);
    sample->cgroup = cursor_u64(&raw);
    struct cursor after_mark = cursor_at(sample->call_chain, FIELD_SIZE);
    sample->address = cursor_u64(&after_mark);
    sample->mode = MODE_USER;
    return !raw.overrun;
}

uint64_t perf_sample_address(const struct perf_record *record)
{
    struct cursor body = record->body;
    skip_fields(&body, record->event->sample_type & SAMPLE_IDENTIFIER);
    return field_if(&body, record->event->sample_type & SAMPLE_IP);
}

bool perf_sample_parse(const struct perf_record *record, struct perf_sample *sample)
{
    const struct recorded_event *event = record->event;
    const uint64_t layout = event->sample_type;
    struct cursor body = record->body;
    *sample = (struct perf_sample){.mode = record_mode(record)};
    parse_fixed_fields(&body, layout, sample);
    if (layout & SAMPLE_READ)
        sample->counters = take_counters(&body, event->read_format);
    if (layout & SAMPLE_CALLCHAIN) {
        const uint64_t count = cursor_u64(&body);
        sample->call_chain = cursor_take_array(&body, count, FIELD_SIZE);
    }
    if (layout & SAMPLE_RAW) {
        const uint32_t size = cursor_u32(&body);
        const struct cursor raw = cursor_take(&body, size);
        if (event->wait_form == WAIT_ENDED_IN_RAW)
            return parse_wait(raw, sample);
    }
    if (layout & SAMPLE_BRANCH_STACK)
        sample->branches = take_branches(&body, event->branch_sample_type);
    if (layout & SAMPLE_REGS_USER)
        sample->registers = take_registers(&body, event->user_register_mask, &sample->register_abi);
    if (layout & SAMPLE_STACK_USER)
        sample->stack = take_stack(&body);
    if (layout & SAMPLE_CGROUP)
        sample->cgroup = read_cgroup(&body, event);
    return !body.overrun;
}
