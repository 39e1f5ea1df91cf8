#include <time.h>

#include "converter/info/overview.h"
#include "lib/base/clock.h"

#define PROCESSES_SHOWN 8
#define HEADING "%-14s"

static char *printable_field(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text_printable(text ? text : "");
}

static long long integer_field(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static double real_field(const json_t *object, const char *key)
{
    return json_real_value(json_object_get(object, key));
}

static void write_facts(const json_t *overview, struct output *output)
{
    static const char *const facts[][2] = {
        {"kind", "Kind:"},         {"architecture", "Architecture:"},
        {"kernel", "Kernel:"},     {"hostname", "Host:"},
        {"recorder", "Recorder:"}, {"perf_version", "perf version:"},
        {"command", "Command:"}};
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        AUTO_FREE char *value = printable_field(overview, facts[i][0]);
        if (*value)
            output_printf(output, HEADING "%s\n", facts[i][1], value);
    }
    const time_t started =
        (time_t)(integer_field(overview, "time_nanos") / (long long)NANOS_PER_SECOND);
    struct tm fields;
    char date[64];
    if (started && gmtime_r(&started, &fields) && strftime(date, sizeof date, "%F %T UTC", &fields))
        output_printf(output, HEADING "%s\n", "Started:", date);
    output_printf(output, HEADING "%.3f s\n", "Duration:",
                  (double)integer_field(overview, "duration_nanos") / NANOS_PER_SECOND);
}

static void write_counts(const json_t *overview, struct output *output)
{
    if (json_is_integer(json_object_get(overview, "samples")))
        output_printf(output, HEADING "%lld\n" HEADING "%lld\n",
                      "Samples:", integer_field(overview, "samples"),
                      "Lost:", integer_field(overview, "lost"));
    if (integer_field(overview, "throttles"))
        output_printf(output, HEADING "%lld\n", "Throttles:", integer_field(overview, "throttles"));
    if (json_is_false(json_object_get(overview, "complete")))
        output_printf(output, HEADING "no\n", "Complete:");
}

static void write_events(const json_t *events, struct output *output)
{
    output_printf(output, "\n%10s %22s  %s\n", "Samples", "Weight", "Event");
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        AUTO_FREE char *name = printable_field(event, "name");
        AUTO_FREE char *unit = printable_field(event, "unit");
        AUTO_FREE char *samples = json_is_integer(json_object_get(event, "samples"))
                                      ? xasprintf("%lld", integer_field(event, "samples"))
                                      : xstrdup("-");
        output_printf(output, "%10s %22lld  %s (%s)\n", samples, integer_field(event, "weight"),
                      name, unit);
    }
}

static void write_processes(const json_t *processes, struct output *output)
{
    const size_t count = json_array_size(processes);
    if (count)
        output_printf(output, "\n%7s %8s  %s\n", "Share", "PID", "Process");
    for (size_t i = 0; i < MIN_OF(count, PROCESSES_SHOWN); i++) {
        const json_t *process = json_array_get(processes, i);
        AUTO_FREE char *name = printable_field(process, "comm");
        output_printf(output, "%6.1f%% %8lld  %s\n", real_field(process, "weight_percent"),
                      integer_field(process, "pid"), name);
    }
    if (count > PROCESSES_SHOWN)
        output_printf(output, "%18sand %zu more, which --json lists\n", "",
                      count - PROCESSES_SHOWN);
}

static void write_binaries(const json_t *binaries, struct output *output)
{
    output_printf(output, "\n%7s %7s %7s  %-40s  %s\n", "Frames", "Self", "Named", "Build ID",
                  "Binary");
    for (size_t i = 0; i < json_array_size(binaries); i++) {
        const json_t *binary = json_array_get(binaries, i);
        AUTO_FREE char *path = printable_field(binary, "path");
        AUTO_FREE char *build_id = printable_field(binary, "build_id");
        AUTO_FREE char *fallback_id = printable_field(binary, "fallback_id");
        output_printf(output, "%6.1f%% %6.1f%% %6.1f%%  %-40s  %s\n",
                      real_field(binary, "weight_percent"), real_field(binary, "self_percent"),
                      real_field(binary, "named_percent"),
                      *build_id      ? build_id
                      : *fallback_id ? fallback_id
                                     : "-",
                      path);
    }
}

void overview_write_text(const json_t *overview, struct output *output)
{
    write_facts(overview, output);
    write_counts(overview, output);
    write_events(json_object_get(overview, "events"), output);
    write_processes(json_object_get(overview, "processes"), output);
    write_binaries(json_object_get(overview, "binaries"), output);
}
