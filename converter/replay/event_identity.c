#include "converter/replay/event_identity.h"

#include "lib/base/text.h"

/* The letters that may follow an event's colon. A tracepoint's name has a colon of its own. */
#define MODIFIERS "ukhIGHpPSDWebR"

static bool has_sibling_on_other_core(const struct recorded_events *events, const char *name)
{
    const char *rest = strchr(name, '/');
    vec_each (other, &events->list) {
        const char *other_rest = strchr((*other)->name, '/');
        if (other_rest && text_equals(rest, other_rest) && !text_equals(name, (*other)->name))
            return true;
    }
    return false;
}

/* Intel's PMUs have these names only on hybrid CPUs. Arm's have theirs on any. */
static bool is_on_one_kind_of_core(const struct recorded_events *events, const char *name)
{
    if (strchr(name, '/') == strrchr(name, '/'))
        return false;
    if (text_starts_with(name, "cpu_"))
        return true;
    return (text_starts_with(name, "armv") || text_starts_with(name, "apple_")) &&
           has_sibling_on_other_core(events, name);
}

struct event_identity event_identity_of(const struct recorded_events *events,
                                        const struct recorded_event *event)
{
    const char *full = event->name;
    if (!is_on_one_kind_of_core(events, full))
        return (struct event_identity){.name = xstrdup(full)};
    const char *inner = strchr(full, '/') + 1, *modifiers = strrchr(full, '/') + 1;
    const char *colon = *modifiers && *modifiers != ':' ? ":" : "";
    return (struct event_identity){
        xasprintf("%.*s%s%s", (int)(modifiers - 1 - inner), inner, colon, modifiers),
        xstrndup(full, (size_t)(inner - 1 - full))};
}

void event_identity_deinit(struct event_identity *identity)
{
    free(identity->name);
    free(identity->pmu);
}

static bool is_name_with_modifiers(const char *name, const char *wanted)
{
    if (!text_starts_with(name, wanted))
        return false;
    const char *rest = name + strlen(wanted);
    const bool has_terms = *rest == '/' && strchr(rest, '=');
    return !*rest || has_terms || (*rest == ':' && !rest[1 + strspn(rest + 1, MODIFIERS)]);
}

bool event_is_called(const struct recorded_events *events, const struct recorded_event *event,
                     const char *wanted)
{
    SCOPED(event_identity_deinit) struct event_identity identity = event_identity_of(events, event);
    return is_name_with_modifiers(event->name, wanted) ||
           is_name_with_modifiers(identity.name, wanted);
}
