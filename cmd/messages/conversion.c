#include "cmd/messages/conversion.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "cmd/messages/stops.h"
#include "lib/base/limits.h"
#include "lib/profile/conventions.h"

#define CAUSES_SHOWN 3
#define EVENTS_SHOWN 4
/* A few stacks are always caught in start-up code or between two instructions of a prologue. */
#define NOTABLE_SHARE 0.02
#define LARGEST_STACK_COPY 65528

/* Rounded down, so that "100.0%" means all. */
static double percent(uint64_t part, uint64_t whole)
{
    return whole ? floor(1000 * (double)part / (double)whole) / 10 : 0;
}

static const char *ending_text(enum recording_ending ending)
{
    static const char *const texts[] = {
        [ENDING_WHOLE] = "is whole",
        [ENDING_UNFINISHED] = "is unfinished: its writer was killed, or is still running",
        [ENDING_CUT] = "is cut short",
        [ENDING_CUT_FEATURES] = "is cut short after its last record",
        [ENDING_DAMAGED] = "is damaged",
    };
    return texts[ending];
}

static void warn_of_ending(struct console *console, const char *name,
                           const struct recording_facts *facts,
                           const struct replay_account *conversion)
{
    const struct recording_status *status = &conversion->status;
    AUTO_FREE char *of_size = status->size ? xasprintf(" of %" PRIu64, status->size) : xstrdup("");
    console_warn(console,
                 "%s %s; read %" PRIu64 " whole record%s with %" PRIu64
                 " sample%s, up to byte %" PRIu64 "%s",
                 name, ending_text(status->ending), status->record_count,
                 text_plural(status->record_count), conversion->samples_seen,
                 text_plural(conversion->samples_seen), status->bytes_read, of_size);
    if (!facts->recorder && !facts->build_ids.count)
        console_follow_up(console, "perf writes build IDs last; any that are missing can be "
                                   "recovered only by converting on the machine that recorded");
}

static char *remedy_for_small_copy(const struct recording_facts *facts, uint32_t size)
{
    if (facts->recorder || size >= LARGEST_STACK_COPY)
        return xstrdup("the stack is deeper than the largest copy that a file can hold; "
                       "perfport record --unwind auto goes further");
    return xasprintf("the stack copy of %" PRIu32
                     " bytes was too small; record with --call-graph dwarf,%" PRIu32,
                     size, MIN_OF(MAX_OF(4 * size, 8192), LARGEST_STACK_COPY));
}

static char *explain_as_recorder_did(const struct stop_total *stop,
                                     const struct recording_facts *facts)
{
    const struct stop_context context = {facts->backend && text_equals(facts->backend, "bpf"),
                                         facts->stack_size};
    AUTO_FREE char *place = stop_describe_place(stop, context);
    const char *remedy = stop_remedy(stop, context);
    return xasprintf("%s%s%s", place, remedy ? "; " : "", remedy ? remedy : "");
}

static char *explain_depth_limit(const struct recording_facts *facts)
{
    if (events_have_late_waits(&facts->events))
        return xstrdup("the stack is over a depth limit: the 32 frames that perf keeps of a "
                       "wait, or else kernel.perf_event_max_stack");
    return xstrdup("the kernel stopped at its depth limit; raise kernel.perf_event_max_stack, "
                   "or use perfport record");
}

static char *explain_unknown_cause(const struct recording_facts *facts)
{
    if (!facts->recorder)
        return xstrdup("the tool that unwound this recording stopped there; if you have the "
                       "recording that it started from, convert that");
    return xstrdup("the recorder could not go further, and its summary said why; where unwind data "
                   "was lacking, give it unstripped copies with --binary-path, or record with "
                   "--unwind later");
}

static char *explain_stop(const struct stop_total *stop, const struct recording_facts *facts,
                          const struct replay_account *conversion)
{
    const char *binary = stop->binary ? stop->binary : "the program";
    const bool was_unwound_live = facts->unwind_mode && text_equals(facts->unwind_mode, "auto");
    if (was_unwound_live && stop->cause != STOP_UNEXPLAINED)
        return explain_as_recorder_did(stop, facts);
    switch (stop->cause) {
    case STOP_MAPPING_MISSED:
    case STOP_IN_GENERATED_CODE:
        return explain_as_recorder_did(stop, facts);
    case STOP_COPY_TOO_SMALL:
        return remedy_for_small_copy(facts, conversion->stack_copy_size);
    case STOP_NO_COPY:
        return xstrdup("the kernel could not copy the stack, as during exec, exit or a page fault "
                       "on the stack; no setting helps");
    case STOP_BINARY_MISSING:
        if (code_kind_of(binary) == CODE_VDSO)
            return xasprintf("the code of %s is only on the device; convert there, or put perf's "
                             "build-ID cache (~/.debug) on --binary-path",
                             binary);
        if (access(binary, F_OK) == 0)
            return xasprintf("%s is missing: the file at that path here is not shown to be the "
                             "recorded build; put a copy of that on --binary-path",
                             binary);
        return xasprintf("%s is missing; put a copy on --binary-path", binary);
    case STOP_NO_UNWIND_DATA:
        return xasprintf("%s has no unwind data there; put its unstripped copy or debug file on "
                         "--binary-path, or build it with -funwind-tables "
                         "-fasynchronous-unwind-tables",
                         binary);
    case STOP_CORRUPT:
        return xasprintf(
            "the stack or the unwind data leads nowhere%s%s, as when code changes stacks",
            stop->binary ? " in " : "", stop->binary ? binary : "");
    case STOP_GO_CHANGED_STACKS:
        return xstrdup("Go's runtime changed stacks, and a sample holds only one; perfport record "
                       "with BPF and --unwind auto follows it, except from calls to C");
    case STOP_TOO_DEEP:
        return xasprintf("the stack is over %d frames deep", LIMIT_UNWIND_FRAMES);
    case STOP_BROKEN_FRAME_CHAIN:
        if (facts->architecture && text_starts_with(facts->architecture, "armv"))
            return xasprintf(
                "the frame pointer chain breaks above %s, as it does in most 32-bit Arm "
                "code; use perfport record or --call-graph dwarf",
                binary);
        return xasprintf("the frame pointer chain breaks above %s; build with "
                         "-fno-omit-frame-pointer, or use perfport record or --call-graph dwarf",
                         binary);
    case STOP_KERNEL_DEPTH_LIMIT:
        return explain_depth_limit(facts);
    case STOP_UNKNOWN_ARCHITECTURE:
        return xasprintf("stacks from %s cannot be unwound; record with frame pointers",
                         facts->architecture ? facts->architecture : "this architecture");
    default:
        break;
    }
    return explain_unknown_cause(facts);
}

static void warn_of_stops(struct console *console, const struct recording_facts *facts,
                          const struct replay_account *conversion)
{
    const bool is_detailed = console->verbosity == VERBOSITY_DETAILED;
    if (!conversion->stops.samples ||
        (!is_detailed &&
         (double)conversion->stops.samples < NOTABLE_SHARE * (double)conversion->stacks))
        return;
    console_warn(console,
                 "%" PRIu64 " of %" PRIu64
                 " stacks stop short of their root, and end in " FRAME_TRUNCATED ":",
                 conversion->stops.samples, conversion->stacks);
    for (size_t i = 0; i < conversion->stops.list.count && (is_detailed || i < CAUSES_SHOWN); i++) {
        const struct stop_total *stop = &conversion->stops.list.items[i];
        AUTO_FREE char *explanation = explain_stop(stop, facts, conversion);
        console_follow_up(console, "%.1f%%: %s", percent(stop->samples, conversion->stacks),
                          explanation);
    }
}

static void warn_of_waits(struct console *console, const struct replay_account *conversion)
{
    if (conversion->undated_waits)
        console_warn(console,
                     "--time leaves out %" PRIu64 " sum%s of short waits, which have no times; "
                     "perf record --off-cpu-thresh 0 gives every wait its time",
                     conversion->undated_waits, text_plural(conversion->undated_waits));
    bool has_waits = false, has_clock = false, has_others = false;
    vec_each (event, &conversion->events) {
        has_waits |= event->is_wait && event->samples;
        has_clock |= event->is_clock;
        has_others |= !event->is_wait && event->samples;
    }
    if (has_waits && has_others && !has_clock)
        console_say(console, "no event measures time on the CPU, so there is " TYPE_OFF_CPU
                             " but no " TYPE_WALL "; record with -e cpu-clock for both");
}

bool conversion_warn(struct console *console, const char *name, const struct recording_facts *facts,
                     const struct replay_account *conversion)
{
    const bool is_whole = conversion->status.ending == ENDING_WHOLE;
    if (!is_whole)
        warn_of_ending(console, name, facts, conversion);
    if (conversion->unreadable_records)
        console_warn(
            console,
            "%s is damaged: skipped %" PRIu64 " record%s that did not fit any event's layout", name,
            conversion->unreadable_records, text_plural(conversion->unreadable_records));
    if (conversion->status.is_out_of_order)
        console_warn(console,
                     "%s is too far out of time order to sort in memory, so some frames may be "
                     "in the wrong binary; convert it from a file, not a pipe",
                     name);
    if (conversion->contested_frames && facts->recorder)
        console_say(console,
                    "%" PRIu64 " place%s in generated code got no name, as the runtime used the "
                    "addresses for several functions",
                    conversion->contested_frames, text_plural(conversion->contested_frames));
    if (conversion->has_partial_mappings)
        console_warn(console,
                     "perf ran out of time listing a process's mappings, so some frames have no "
                     "binary; record with a larger --proc-map-timeout");
    if (conversion->lost)
        console_warn(console,
                     "%" PRIu64 " sample%s lost while recording, and shown as " FRAME_LOST
                     "; record at a lower rate (-F)%s",
                     conversion->lost, conversion->lost == 1 ? " was" : "s were",
                     facts->recorder ? "" : ", or with larger buffers (-m)");
    if (conversion->lost && !facts->recorder)
        console_follow_up(console, "perf loses mappings with them, so a library that was swapped "
                                   "for another just then may be misnamed");
    warn_of_waits(console, conversion);
    warn_of_stops(console, facts, conversion);
    return !is_whole || conversion->unreadable_records || conversion->status.is_out_of_order;
}

void conversion_warn_of_lost_stacks(struct console *console, const char *name,
                                    const struct recording_facts *facts,
                                    const struct replay_account *conversion)
{
    uint64_t count = 0;
    vec_each (stop, &conversion->stops.list)
        if (stop->cause == STOP_BINARY_MISSING || stop->cause == STOP_NO_UNWIND_DATA)
            count += stop->samples;
    bool holds_copies = false;
    vec_each (event, &facts->events.list)
        holds_copies |= ((*event)->sample_type & SAMPLE_STACK_USER) != 0;
    if (!holds_copies || !count || (double)count < NOTABLE_SHARE * (double)conversion->stacks)
        return;
    console_warn(console,
                 "the profile loses the rest of %" PRIu64
                 " stack%s for good: only a recording holds the stack copies that unwinding needs",
                 count, text_plural(count));
    console_follow_up(
        console, "keep %s, and give it to perfport symbolize where the unstripped binaries are",
        name);
}

static char *event_names(const struct replay_account *conversion)
{
    byte_buffer names = {0};
    vec_each (event, &conversion->events)
        buffer_printf(&names, "%s%s", names.count ? ", " : "", event->name);
    return buffer_take_text(&names);
}

struct error *conversion_empty_error(const char *name, const struct sample_filter *filter,
                                     const struct replay_account *conversion)
{
    AUTO_FREE char *events = event_names(conversion);
    const enum recording_ending ending = conversion->status.ending;
    if (conversion->is_event_unknown && *events)
        return error_hint(error_new(ERROR_INPUT, "%s has no event '%s', so no samples are left",
                                    name, filter->event),
                          "its events are: %s", events);
    if (conversion->samples_seen)
        return error_hint(
            error_new(ERROR_INPUT, "the filters leave no samples of the %" PRIu64 " in %s",
                      conversion->samples_seen, name),
            "the target may have been idle then, or its PID may be from another namespace, "
            "such as a container's; 'perfport info' lists what was sampled, and "
            "--allow-empty writes an empty profile");
    if (ending != ENDING_WHOLE && ending != ENDING_CUT_FEATURES)
        return error_hint(error_new(ERROR_INPUT, "%s %s, and has no samples before that point",
                                    name, ending_text(ending)),
                          "copy or record it again; --allow-empty writes an empty profile");
    return error_hint(
        error_new(ERROR_INPUT, "%s has no samples", name),
        "the target may have been idle or ended at once, or its PID may be from another "
        "namespace, such as a container's; --allow-empty writes an empty profile");
}

/* Only where there are several, since pprof shows just the first unless it is told otherwise. */
static void list_events(byte_buffer *text, const struct replay_account *conversion)
{
    size_t listed = 0;
    vec_each (event, &conversion->events) {
        if (!event->samples || event->samples == conversion->samples)
            continue;
        if (listed++ == EVENTS_SHOWN) {
            buffer_printf(text, ", and others");
            break;
        }
        buffer_printf(text, "%s%" PRIu64 " of %s", listed == 1 ? " (" : ", ", event->samples,
                      event->name);
    }
    if (listed)
        buffer_printf(text, ")");
}

char *conversion_summary(const struct replay_account *conversion)
{
    byte_buffer text = {0};
    buffer_printf(&text, "%" PRIu64 " sample%s", conversion->samples,
                  text_plural(conversion->samples));
    list_events(&text, conversion);
    if (conversion->lost)
        buffer_printf(&text, ", %" PRIu64 " lost", conversion->lost);
    if (conversion->throttles)
        buffer_printf(&text, ", throttled %" PRIu64 " time%s", conversion->throttles,
                      text_plural(conversion->throttles));
    if (conversion->unwound || conversion->stops.samples)
        buffer_printf(&text, ", %.1f%% of stacks whole",
                      percent(conversion->stacks - conversion->stops.samples, conversion->stacks));
    return buffer_take_text(&text);
}
