/* perf has several spellings for one event, and its default changes from release to release. */
#pragma once

#include <stdbool.h>

/* The letters that may follow an event's colon. A tracepoint's name has a colon of its own. */
#define EVENT_MODIFIERS "ukhIGHpPSDWebRX"

/* Whether the name is PMU/EVENT/MODIFIERS, with a PMU that is the CPU or one kind of its cores. */
bool event_spelling_has_core_pmu(const char *name);

/* "cycles:u" for "cpu/cycles/u", which must be of that form. The caller frees it. */
char *event_spelling_without_pmu(const char *name);

/* The same, but only where the PMU says nothing: other names are copied. */
char *event_spelling_plain(const char *name);

/*
 * One spelling for all that count the same thing: plain, under the event's usual name, and with
 * only the modifiers that choose what is counted. The caller frees it.
 */
char *event_spelling_canonical(const char *name);
