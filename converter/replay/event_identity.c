#include "converter/replay/event_identity.h"

#include "lib/base/text.h"
#include "lib/profile/conventions.h"
#include "lib/profile/event_spelling.h"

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
    if (!event_spelling_has_core_pmu(name))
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
        return (struct event_identity){.name = event_spelling_plain(full)};
    return (struct event_identity){event_spelling_without_pmu(full),
                                   xstrndup(full, strcspn(full, "/"))};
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
    const bool may_have_modifiers = *rest == ':' || (*rest && text_ends_with(wanted, "/"));
    rest += *rest == ':';
    return !name[strlen(wanted)] || has_terms ||
           (may_have_modifiers && !rest[strspn(rest, EVENT_MODIFIERS)]);
}

static bool is_spelled(const struct recorded_events *events, const struct recorded_event *event,
                       const char *wanted)
{
    SCOPED(event_identity_deinit) struct event_identity identity = event_identity_of(events, event);
    return is_name_with_modifiers(event->name, wanted) ||
           is_name_with_modifiers(identity.name, wanted);
}

static bool is_synonym(const struct recorded_events *events, const struct recorded_event *event,
                       const char *wanted)
{
    /* A PMU that is asked for by name is one kind of core, and not the others. */
    if (event_spelling_has_core_pmu(wanted) && is_on_one_kind_of_core(events, event->name))
        return false;
    AUTO_FREE char *own = event_spelling_canonical(event->name);
    AUTO_FREE char *other = event_spelling_canonical(wanted);
    return is_name_with_modifiers(own, other);
}

bool event_is_called(const struct recorded_events *events, const struct recorded_event *event,
                     const char *wanted)
{
    if (is_spelled(events, event, wanted) ||
        (event->wait_form && text_equals(wanted, TYPE_OFF_CPU)))
        return true;
    if (!is_synonym(events, event, wanted))
        return false;
    vec_each (other, &events->list)
        if (is_spelled(events, *other, wanted))
            return false;
    return true;
}
