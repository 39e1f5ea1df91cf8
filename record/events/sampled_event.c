#include "record/events/sampled_event.h"

#include <linux/perf_event.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/perfdata/event_names.h"
#include "lib/perfdata/notes.h"
#include "lib/profile/event_spelling.h"
#include "record/host/proc.h"

#define PERIOD_TERM "/period="
#define MOST_PRECISION 3

static void add_known(sampled_event_list *events, uint32_t type, uint64_t config)
{
    vec_push(events, (struct sampled_event){event_default_name(type, config), type, config});
}

sampled_event_list sampled_events_known(void)
{
    sampled_event_list events = {0};
    for (uint64_t config = 0; config <= PERF_COUNT_SW_EMULATION_FAULTS; config++)
        add_known(&events, PERF_TYPE_SOFTWARE, config);
    for (uint64_t config = 0; config <= PERF_COUNT_HW_REF_CPU_CYCLES; config++)
        add_known(&events, PERF_TYPE_HARDWARE, config);
    for (uint64_t cache = 0; cache <= PERF_COUNT_HW_CACHE_NODE; cache++)
        for (uint64_t operation = 0; operation <= PERF_COUNT_HW_CACHE_OP_PREFETCH; operation++)
            for (uint64_t result = 0; result <= PERF_COUNT_HW_CACHE_RESULT_MISS; result++)
                add_known(&events, PERF_TYPE_HW_CACHE, cache | operation << 8 | result << 16);
    return events;
}

void sampled_events_deinit(sampled_event_list *events)
{
    vec_each (event, events)
        free(event->name);
    vec_free(events);
}

static struct error *find_tracepoint(char *name, struct sampled_event *event)
{
    static const char *const roots[] = {"/sys/kernel/tracing/events",
                                        "/sys/kernel/debug/tracing/events"};
    *strchr(name, ':') = '/';
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        if (access(roots[i], R_OK | X_OK) != 0)
            continue;
        AUTO_FREE char *path = xasprintf("%s/%s/id", roots[i], name);
        const int64_t id = proc_read_number(path, -1);
        if (id < 0)
            return error_hint(
                error_new(ERROR_INPUT, "this kernel has no tracepoint %s", event->name),
                "each GROUP/NAME under %s is one, as GROUP:NAME", roots[i]);
        event->type = PERF_TYPE_TRACEPOINT;
        event->config = (uint64_t)id;
        event->period = event->period ? event->period : 1;
        return NULL;
    }
    return error_hint(error_new(ERROR_SYSTEM,
                                "cannot look up the tracepoint %s, as %s is unreadable",
                                event->name, roots[0]),
                      "run as root, after: mount -t tracefs tracefs /sys/kernel/tracing");
}

/* An unknown name gets a type that no kernel has, and is refused with the others that it lacks. */
static void find_counter(const char *name, struct sampled_event *event)
{
    SCOPED(sampled_events_deinit) sampled_event_list known = sampled_events_known();
    AUTO_FREE char *usual = event_spelling_canonical(name);
    event->type =
        *name == 'r' && text_parse_hex(name + 1, &event->config) ? PERF_TYPE_RAW : INT32_MAX;
    vec_each (other, &known) {
        if (text_equals(other->name, usual)) {
            event->type = other->type;
            event->config = other->config;
        }
    }
}

static bool take_modifiers(const char *letters, struct sampled_event *event)
{
    if (letters[strspn(letters, "ukp")])
        return false;
    event->excludes_user = strchr(letters, 'k') && !strchr(letters, 'u');
    event->excludes_kernel = strchr(letters, 'u') && !strchr(letters, 'k');
    for (; *letters; letters++)
        event->precision += *letters == 'p' && event->precision < MOST_PRECISION;
    return true;
}

/* NAME, NAME:MODIFIERS or NAME/period=N/MODIFIERS, as in perf. */
static struct error *parse(struct sampled_event *event)
{
    AUTO_FREE char *name = xstrdup(event->name);
    char *term = strchr(name, '/'), *last_slash = strrchr(name, '/'), *colon = strrchr(name, ':');
    if (term) {
        const bool is_period = text_starts_with(term, PERIOD_TERM) && term != last_slash;
        *term = *last_slash = '\0';
        if (!is_period || !text_parse_decimal(term + strlen(PERIOD_TERM), &event->period) ||
            !event->period || event->period > INT64_MAX || !take_modifiers(last_slash + 1, event))
            return error_new(ERROR_USAGE,
                             "-e takes NAME, NAME:u, NAME:k or NAME/period=N/, not '%s'",
                             event->name);
    } else if (colon && take_modifiers(colon + 1, event)) {
        *colon = '\0';
    }
    if (strchr(name, ':'))
        return find_tracepoint(name, event);
    find_counter(name, event);
    return NULL;
}

static struct error *add(sampled_event_list *events, const char *name)
{
    vec_each (event, events)
        if (text_equals(event->name, name))
            return NULL;
    vec_push(events, (struct sampled_event){xstrdup(name)});
    return parse(vec_last(events));
}

/* Wall time needs all of a thread's CPU time, and readers take that from the first clock. */
static bool lacks_whole_clock(const sampled_event_list *events)
{
    vec_each (event, events)
        if (sampled_event_is_clock(event))
            return event->excludes_kernel || event->excludes_user;
    return true;
}

static struct error *add_all(sampled_event_list *events, const text_list *names)
{
    vec_each (name, names)
        TRY(add(events, *name));
    return NULL;
}

struct error *sampled_events_choose(const struct record_options *options,
                                    sampled_event_list *events)
{
    TRY(add_all(events, &options->events));
    if (!events->count || (options->records_waits && lacks_whole_clock(events))) {
        sampled_events_deinit(events);
        TRY(add(events, DEFAULT_EVENT));
        TRY(add_all(events, &options->events));
    }
    if (events->count > SAMPLER_EVENTS)
        return error_new(ERROR_USAGE, "at most %d events can be sampled at once", SAMPLER_EVENTS);
    if (options->records_waits)
        vec_push(events, (struct sampled_event){xstrdup(RECORDED_WAIT_EVENT), PERF_TYPE_SOFTWARE,
                                                PERF_COUNT_SW_CONTEXT_SWITCHES, .is_wait = true});
    return NULL;
}

bool sampled_event_is_clock(const struct sampled_event *event)
{
    return event->type == PERF_TYPE_SOFTWARE &&
           (event->config == PERF_COUNT_SW_CPU_CLOCK || event->config == PERF_COUNT_SW_TASK_CLOCK);
}

uint64_t sampled_event_weight(const struct sampled_event *event, uint32_t frequency)
{
    return event->period || !sampled_event_is_clock(event) ? event->period
                                                           : NANOS_PER_SECOND / frequency;
}
