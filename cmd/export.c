#include <inttypes.h>

#include "cmd/cli/flags.h"
#include "cmd/commands.h"
#include "cmd/steps/naming.h"
#include "cmd/steps/narrowing.h"
#include "cmd/steps/search.h"
#include "cmd/steps/selection.h"
#include "converter/export/otlp_upload.h"
#include "converter/formats/formats.h"
#include "lib/base/file.h"

static const char *export_format_at(size_t position)
{
    const struct format *format = format_at(USE_FOR_EXPORT, position);
    return format ? format->name : NULL;
}

static const struct flag flag_format = {
    "format", 0, "FORMAT", "what to write (default: by -o's extension)", export_format_at};
static const struct flag flag_output = {"output", 'o', "FILE",
                                        "write here (default: standard output)"};
static const struct flag flag_upload = {
    "upload", 0, "URL", "post the format otlp to this collector, and write it only if -o is given"};
static const struct flag flag_frames = {"frames", 0, FRAME_CHOICES,
                                        "which frames of an interpreter to keep (default: all)"};

/* A zeroed one is empty. */
struct destination {
    const struct format *format;
    struct output *output;      /* Or NULL. */
    struct otlp_upload *upload; /* Or NULL. */
    const char *name;           /* The output's, for messages. */
};

static void destination_deinit(struct destination *destination)
{
    output_destroy(destination->output);
    if (destination->upload)
        otlp_upload_destroy(destination->upload);
}

static struct error *choose_format(const struct invocation *invocation, const char *path,
                                   const struct format **format)
{
    const int chosen = flag_choice(invocation, &flag_format, -1);
    *format = chosen < 0 ? format_for_path(USE_FOR_EXPORT, path)
                         : format_at(USE_FOR_EXPORT, (size_t)chosen);
    if (flag_given(invocation, &flag_upload)) {
        const struct format *otlp = format_for_path(USE_FOR_EXPORT, ".otlp");
        *format = *format ? *format : otlp;
        if (*format != otlp)
            return error_new(ERROR_USAGE, "--upload goes with the format otlp, and not with %s",
                             (*format)->name);
    }
    if (*format)
        return NULL;
    AUTO_FREE char *choices = flag_describe_value(&flag_format);
    return error_new(ERROR_USAGE, "export needs --format %s", choices);
}

static struct error *open_file(const struct invocation *invocation, const char *path,
                               struct destination *destination)
{
    const struct format *format = destination->format;
    const bool is_file = !text_equals(path, "-");
    TRY(input_check_kept(invocation, path));
    if (is_file && format->needs_extension && !text_ends_with(path, format->extension))
        console_warn(invocation->console, "%s opens only a file whose name ends in %s",
                     format->name, format->extension);
    destination->name = is_file ? path : "standard output";
    return input_open_output(invocation, path, format->is_binary, &destination->output);
}

static struct error *destination_open(const struct invocation *invocation,
                                      struct destination *destination)
{
    const char *path = flag_value(invocation, &flag_output, "-");
    TRY(choose_format(invocation, path, &destination->format));
    const char *url = flag_value(invocation, &flag_upload, NULL);
    if (url)
        TRY(otlp_upload_create(url, &invocation->console->observer, &destination->upload));
    return url && !flag_given(invocation, &flag_output) ? NULL
                                                        : open_file(invocation, path, destination);
}

static uint64_t date_of_input(const char *path)
{
    struct stat status;
    return !text_equals(path, "-") && stat(path, &status) == 0 ? file_modified(&status)
                                                               : clock_nanos(CLOCK_REALTIME);
}

static struct export_source source_of(const struct invocation *invocation,
                                      const struct input *input, const struct format *format)
{
    struct export_source source = {.profile = input->profile,
                                   .name = source_name(input->source),
                                   .version = PERFPORT_VERSION,
                                   .modified = date_of_input(invocation->operands.items[0])};
    if (input->recording) {
        source.keeps_all_events = format->keeps_all_events && !selection_type(invocation);
        source.spool = input->spool;
        source.facts = recording_facts(input->recording);
        source.account = &input->conversion;
    }
    return source;
}

static struct error *require_samples(const struct invocation *invocation,
                                     struct export_source *source)
{
    struct export_sample first;
    const bool has_any = export_next(source, &first);
    TRY(export_check(source));
    export_rewind(source);
    if (has_any || flag_given(invocation, &flag_allow_empty))
        return NULL;
    return error_hint(
        source->filter->of_location
            ? error_new(ERROR_INPUT, "the filters leave no stacks in %s", source->name)
            : error_new(ERROR_INPUT, "%s has no samples of %s", source->name, source->measure.type),
        "--allow-empty accepts this");
}

static struct error *write_file(const struct invocation *invocation, struct export_source *source,
                                const struct destination *destination)
{
    TRY(destination->format->write_export(source, destination->output));
    TRY(output_commit(destination->output));
    if (!output_reader_left(destination->output))
        console_say(invocation->console, "exported %s to %s as %s: %" PRIu64 " %s%s", source->name,
                    destination->name, destination->format->name, source->given,
                    source->spool ? "sample" : "stack", text_plural(source->given));
    return NULL;
}

static struct error *send_upload(const struct invocation *invocation, struct export_source *source,
                                 struct otlp_upload *upload)
{
    export_rewind(source);
    TRY(otlp_upload_send(upload, source));
    const uint64_t requests = otlp_upload_requests(upload);
    console_say(invocation->console, "uploaded %s to %s: %" PRIu64 " %s%s in %" PRIu64 " request%s",
                source->name, otlp_upload_name(upload), source->given,
                source->spool ? "sample" : "stack", text_plural(source->given), requests,
                text_plural(requests));
    return NULL;
}

static struct error *run(struct invocation *invocation)
{
    SCOPED(destination_deinit) struct destination destination = {0};
    TRY(destination_open(invocation, &destination));
    AUTO(finder_destroy) struct finder *finder = NULL;
    TRY(search_open(invocation, SEARCH_NETWORK, &finder));
    AUTO(spool_destroy) struct sample_spool *spool = spool_create();
    SCOPED(input_deinit)
    struct input input = {.more_labels = LABELS_BY_DEFAULT | LABEL_TID, .spool = spool};
    TRY(selection_read(invocation, invocation->operands.items[0], finder, &input));

    SCOPED(export_source_deinit)
    struct export_source source = source_of(invocation, &input, destination.format);
    TRY(error_prefix(measure_choose(input.profile, selection_type(invocation), &source.measure),
                     "%s", source.name));
    if (!source.keeps_all_events)
        selection_mention_events(invocation, input.profile, source.name);
    SCOPED(frame_chooser_deinit)
    struct frame_chooser chooser = frame_chooser_of(
        (enum frame_choice)flag_choice(invocation, &flag_frames, FRAMES_ALL), input.profile);
    naming_fill_in(invocation, finder, input.profile, source.name);
    SCOPED(stack_filter_deinit) struct stack_filter filter = {0};
    TRY(narrowing_judge(invocation, input.profile, source.name, &filter));
    source.chooser = &chooser;
    source.filter = &filter;
    TRY(export_open(&source));
    TRY(require_samples(invocation, &source));

    console_end_progress(invocation->console);
    /* The file comes first, so that it is whole even if the upload fails. */
    if (destination.output)
        TRY(write_file(invocation, &source, &destination));
    return destination.upload ? send_upload(invocation, &source, destination.upload) : NULL;
}

const struct command command_export = {
    .name = "export",
    .summary = "hand samples to OpenTelemetry, PerfView, the Firefox Profiler and other tools",
    .operands = "[INPUT]",
    .description =
        "Writes a recording or a profile in another tool's format. It is symbolized and\n"
        "filtered as for report. A recording's samples keep their times and threads.\n\n"
        "Examples:\n"
        "  perfport export --format perf-script | stackcollapse-perf.pl\n"
        "  perfport export -o app.perf.data.txt\n"
        "  perfport export --format firefox -o profile.json\n"
        "  perfport export --upload http://localhost:4318\n",
    .default_operand = input_usual_path,
    .most_operands = 1,
    .flag_lists = FLAG_LISTS(FLAG_LIST(&flag_format, &flag_output, &flag_upload, &flag_frames),
                             narrowing_flags, selection_flags, search_flags, naming_flags,
                             input_flags, FLAG_LIST(&flag_jobs)),
    .run = run,
};
