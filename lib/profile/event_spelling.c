#include "lib/profile/event_spelling.h"

#include "lib/base/text.h"

/* The others set the precision or the scheduling. H, for the host alone, used to be implied. */
#define COUNTING_MODIFIERS "ukhIG"

static bool is_modifiers(const char *text)
{
    return !text[strspn(text, EVENT_MODIFIERS)];
}

bool event_spelling_has_core_pmu(const char *name)
{
    static const char *const starts[] = {"cpu/", "cpu_", "armv", "apple_", "cpum_cf/", "software/"};
    if (strchr(name, '/') == strrchr(name, '/'))
        return false;
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(name, starts[i]))
            return true;
    return false;
}

char *event_spelling_without_pmu(const char *name)
{
    const char *inner = strchr(name, '/') + 1, *modifiers = strrchr(name, '/') + 1;
    const char *colon = *modifiers && *modifiers != ':' ? ":" : "";
    return xasprintf("%.*s%s%s", (int)(modifiers - 1 - inner), inner, colon, modifiers);
}

char *event_spelling_plain(const char *name)
{
    /* Terms, as in cpu/event=0x3c/, mean nothing without their PMU. */
    const bool is_named_event = event_spelling_has_core_pmu(name) && !strpbrk(name, "=,") &&
                                strchr(name, '/') + 1 != strrchr(name, '/');
    return is_named_event ? event_spelling_without_pmu(name) : xstrdup(name);
}

static const char *usual_name(const char *name)
{
    static const char *const synonyms[][2] = {
        {"cpu-cycles", "cycles"},   {"branch-instructions", "branches"}, {"faults", "page-faults"},
        {"cs", "context-switches"}, {"migrations", "cpu-migrations"},
    };
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (text_equals(name, synonyms[i][0]))
            return synonyms[i][1];
    return name;
}

char *event_spelling_canonical(const char *name)
{
    AUTO_FREE char *plain = event_spelling_plain(name);
    char *colon = strrchr(plain, ':');
    char kept[sizeof COUNTING_MODIFIERS] = "";
    if (colon && is_modifiers(colon + 1)) {
        size_t count = 0;
        for (const char *letter = COUNTING_MODIFIERS; *letter; letter++)
            if (strchr(colon + 1, *letter))
                kept[count++] = *letter;
        *colon = '\0';
    }
    return xasprintf("%s%s%s", usual_name(plain), *kept ? ":" : "", kept);
}
