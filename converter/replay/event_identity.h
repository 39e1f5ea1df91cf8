/* What an event is called in a profile. */
#pragma once

#include "lib/perfdata/events.h"

/* "cpu/cycles/u" is the event "cycles:u". So is "cpu_core/cycles/u", on a hybrid CPU's one PMU. */
struct event_identity {
    char *name;
    char *pmu; /* NULL unless it is one kind of core among several. */
};

struct event_identity event_identity_of(const struct recorded_events *events,
                                        const struct recorded_event *event);
void event_identity_deinit(struct event_identity *identity);

/*
 * Whether --event means this one: by either name, with or without its modifiers. If it means none
 * that way, another spelling will do.
 */
bool event_is_called(const struct recorded_events *events, const struct recorded_event *event,
                     const char *wanted);
