/* What an event is called in a profile. */
#pragma once

#include "lib/perfdata/events.h"

/* On a hybrid CPU, "cpu_core/cycles/u" is the event "cycles:u" on the PMU "cpu_core". */
struct event_identity {
    char *name;
    char *pmu; /* NULL unless it is one kind of core among several. */
};

struct event_identity event_identity_of(const struct recorded_events *events,
                                        const struct recorded_event *event);
void event_identity_deinit(struct event_identity *identity);

/* Whether --event means this one: by either name, with or without its modifiers. */
bool event_is_called(const struct recorded_events *events, const struct recorded_event *event,
                     const char *wanted);
