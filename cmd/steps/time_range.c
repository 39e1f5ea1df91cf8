#include "cmd/steps/time_range.h"

#include <stdio.h>
#include <time.h>

#include "lib/base/clock.h"

#define NANO_DIGITS 9
#define SECONDS_PER_DAY 86400
#define LATEST_YEAR 2500

/* Not through a double, which would lose the last digits of a timestamp. */
static bool parse_seconds(const char *text, uint64_t *nanos)
{
    const size_t whole_length = strcspn(text, ".");
    const char *fraction = text + whole_length + (text[whole_length] == '.');
    if (strlen(fraction) > NANO_DIGITS || (!whole_length && !*fraction))
        return false;
    AUTO_FREE char *digits = xasprintf("%.*s%s%.*s", (int)whole_length, text, fraction,
                                       NANO_DIGITS - (int)strlen(fraction), "000000000");
    return text_parse_decimal(digits, nanos);
}

/* HH:MM, with or without seconds and their fraction. It steps `*text` past them. */
static bool parse_clock(const char **text, struct tm *clock, uint64_t *nanos)
{
    int length = 0;
    if (sscanf(*text, "%2d:%2d%n", &clock->tm_hour, &clock->tm_min, &length) != 2)
        return false;
    *text += length;
    AUTO_FREE char *seconds =
        **text == ':' ? xstrndup(*text + 1, strspn(*text + 1, "0123456789.")) : NULL;
    *text += seconds ? 1 + strlen(seconds) : 0;
    *nanos = 0;
    return clock->tm_hour >= 0 && clock->tm_hour < 24 && clock->tm_min >= 0 && clock->tm_min < 60 &&
           (!seconds || (parse_seconds(seconds, nanos) && *nanos < 60 * NANOS_PER_SECOND));
}

/* Local time, unless "Z" or an offset such as "+01:00" follows. */
static bool to_epoch(struct tm date, const char *zone, time_t *seconds)
{
    const struct tm given = date;
    unsigned hours = 0, minutes = 0;
    int length = 0;
    const bool has_offset = (*zone == '+' || *zone == '-') &&
                            sscanf(zone + 1, strchr(zone, ':') ? "%2u:%2u%n" : "%2u%2u%n", &hours,
                                   &minutes, &length) == 2 &&
                            !zone[1 + length];
    *seconds = *zone ? timegm(&date) : mktime(&date);
    *seconds -= (*zone == '-' ? -60 : 60) * (time_t)(hours * 60 + minutes);
    return (!*zone || has_offset || text_equals(zone, "Z")) && *seconds > 0 &&
           date.tm_mday == given.tm_mday && date.tm_mon == given.tm_mon;
}

static bool parse_date(const char *text, uint64_t *nanos)
{
    struct tm date = {.tm_isdst = -1};
    int length = 0;
    time_t seconds;
    if (sscanf(text, "%4d-%2d-%2d%*1[T ]%n", &date.tm_year, &date.tm_mon, &date.tm_mday, &length) !=
            3 ||
        !length || date.tm_year > LATEST_YEAR)
        return false;
    text += length;
    date.tm_year -= 1900;
    date.tm_mon--;
    if (!parse_clock(&text, &date, nanos) || !to_epoch(date, text, &seconds))
        return false;
    *nanos += (uint64_t)seconds * NANOS_PER_SECOND;
    return true;
}

static bool parse_bound(const char *text, struct time_range *range, uint64_t *nanos)
{
    struct tm clock;
    text += strspn(text, " ");
    range->is_relative |= text[0] == '+';
    if (!*text)
        return true;
    if (range->form == TIME_IN_SECONDS)
        return parse_seconds(text + (text[0] == '+'), nanos);
    if (range->form == TIME_WITH_DATE)
        return parse_date(text, nanos);
    if (!parse_clock(&text, &clock, nanos) || *text)
        return false;
    *nanos +=
        (uint64_t)(SECONDS_PER_DAY + clock.tm_hour * 3600 + clock.tm_min * 60) * NANOS_PER_SECOND;
    return true;
}

struct error *time_range_parse(const char *text, struct time_range *range)
{
    const char *comma = strchr(text, ',');
    AUTO_FREE char *from = xstrndup(text, strcspn(text, ","));
    *range = (struct time_range){0, UINT64_MAX, text_equals(text, ","),
                                 !strchr(text, ':')  ? TIME_IN_SECONDS
                                 : strchr(text, '-') ? TIME_WITH_DATE
                                                     : TIME_OF_DAY};
    if (!comma || !parse_bound(from, range, &range->from) ||
        !parse_bound(comma + 1, range, &range->to))
        return error_new(ERROR_USAGE,
                         "--time takes FROM,TO in seconds, such as 1.5,4, or as clock times, such "
                         "as 14:03:05 or 2030-01-31T14:03:05Z, not '%s'",
                         text);
    /* A range of the clock may cross midnight. */
    if (range->from > range->to &&
        (range->form != TIME_OF_DAY ||
         range->from - range->to < SECONDS_PER_DAY / 2 * NANOS_PER_SECOND))
        return error_new(ERROR_USAGE, "--time %s ends before it starts", text);
    return NULL;
}
