#include "cmd/steps/input.h"

#include <inttypes.h>
#include <unistd.h>

#include "cmd/cli/flags.h"
#include "cmd/messages/conversion.h"
#include "cmd/steps/convert_flags.h"
#include "cmd/steps/input_kind.h"
#include "lib/base/file.h"
#include "lib/elf/file.h"
#include "lib/kernel/kernel_frames.h"
#include "lib/profile/decode.h"
#include "lib/profile/filter.h"

const struct flag flag_kallsyms = {"kallsyms", 0, "FILE",
                                   "name kernel frames from this copy of /proc/kallsyms"};
static const struct flag flag_strict = {"strict", 0, NULL,
                                        "exit 3 if the recording is cut short or damaged"};
const struct flag flag_allow_empty = {"allow-empty", 0, NULL, "accept an input with no samples"};

const struct flag *const input_flags[] = {&flag_kallsyms, &flag_labels,      &flag_pid,
                                          &flag_comm,     &flag_event,       &flag_time,
                                          &flag_strict,   &flag_allow_empty, NULL};

static bool lacks_times(const struct recording_facts *facts)
{
    vec_each (event, &facts->events.list)
        if ((*event)->sample_type & SAMPLE_TIME)
            return false;
    return facts->events.list.count;
}

static struct error *read_recording(struct invocation *invocation, const char *path,
                                    const struct convert_options *options, bool allows_empty,
                                    struct input *input)
{
    const char *name = source_name(input->source);
    TRY(recording_open(input->source, path, &input->recording));
    file_require_spare_descriptors();
    TRY(convert(input->recording, options, &input->profile, &input->conversion));
    if (flag_given(invocation, &flag_time) && lacks_times(recording_facts(input->recording)))
        return error_hint(error_new(ERROR_INPUT, "%s has no timestamps for --time to go by", name),
                          "record with perf record -T");
    if (options->replay.filter.time.form != TIME_IN_SECONDS &&
        !facts_date_of(recording_facts(input->recording), 1))
        return error_hint(
            error_new(ERROR_INPUT, "%s does not know the date, for --time to go by", name),
            "give seconds, or record with perfport record or perf record -k mono");
    if (!input->conversion.samples && !allows_empty)
        return conversion_empty_error(name, &options->replay.filter, &input->conversion);
    if (conversion_warn(invocation->console, name, recording_facts(input->recording),
                        &input->conversion) &&
        flag_given(invocation, &flag_strict))
        invocation->status = STATUS_GATE_NOT_MET;
    return NULL;
}

static bool passes_filter(void *context, const struct profile *profile, struct label_set labels)
{
    const struct sample_filter *filter = context;
    bool has_pid = !filter->pids.count, has_name = !filter->names.count;
    for (const struct pprof_label *label = labels.labels;
         label && label < labels.labels + labels.count; label++) {
        const char *key = profile_text(profile, label->key);
        vec_each (pid, &filter->pids)
            has_pid |= text_equals(key, "pid") && !label->text && label->number == *pid;
        has_name |= (text_equals(key, "comm") || text_equals(key, "thread")) &&
                    sample_filter_has_name(filter, profile_text(profile, label->text));
    }
    return has_pid && has_name;
}

static struct error *refuse_recording_flags(const struct invocation *invocation, const char *name)
{
    static const struct flag *const recording_only[] = {&flag_labels, &flag_event, &flag_time};
    for (size_t i = 0; i < COUNT_OF(recording_only); i++)
        if (flag_given(invocation, recording_only[i]))
            return error_new(ERROR_USAGE, "--%s applies to a recording, and %s is a profile",
                             recording_only[i]->name, name);
    return NULL;
}

static struct error *read_foreign(struct invocation *invocation,
                                  const struct convert_options *options, bool allows_empty,
                                  struct input *input)
{
    const char *name = source_name(input->source);
    if (!input->format->has_tasks) {
        TRY(refuse_recording_flags(invocation, name));
        if (options->replay.filter.pids.count || options->replay.filter.names.count)
            return error_new(ERROR_INPUT,
                             "%s has no processes or threads for --pid and --comm to go by", name);
    }
    SCOPED(foreign_input_deinit)
    struct foreign_input foreign = {input->source, options, profile_create()};
    TRY(input->format->read(&foreign));
    input->profile = TAKE(foreign.profile);
    input->foreign_samples = foreign.samples;
    if (foreign.is_damaged && flag_given(invocation, &flag_strict))
        invocation->status = STATUS_GATE_NOT_MET;
    if (input->profile->samples.count || allows_empty)
        return NULL;
    return error_hint(foreign.samples_seen
                          ? error_new(ERROR_INPUT, "the filters leave no samples in %s", name)
                          : error_new(ERROR_INPUT, "%s has no samples", name),
                      "--allow-empty accepts this");
}

static struct error *read_profile(const struct invocation *invocation, struct sample_filter *filter,
                                  bool allows_empty, struct input *input)
{
    const char *name = source_name(input->source);
    TRY(refuse_recording_flags(invocation, name));
    TRY(profile_decode(input->source, invocation->budget, invocation->jobs, &input->profile));
    if (!filter->pids.count && !filter->names.count)
        return NULL;
    profile_keep_samples(input->profile, passes_filter, filter);
    if (input->profile->samples.count || allows_empty)
        return NULL;
    return error_hint(error_new(ERROR_INPUT, "the filters leave no samples in %s", name),
                      "they look at the labels pid, comm and thread; --allow-empty accepts this");
}

static struct error *open_source(const char *path, struct source **source)
{
    if (text_equals(path, "-") && isatty(STDIN_FILENO))
        return error_new(ERROR_USAGE, "standard input is a terminal; name a file, or pipe one in");
    AUTO_FREE char *header_path = recording_header_path(path);
    if (!text_equals(header_path, path) && access(header_path, F_OK) != 0)
        return error_hint(error_new(ERROR_INPUT, "%s is a directory, and not a recording", path),
                          "a recording from perf record --threads has a file named 'data' in it");
    return source_open(header_path, source);
}

struct error *input_read(struct invocation *invocation, const char *path, enum input_demand demand,
                         struct finder *finder, struct input *input)
{
    SCOPED(convert_settings_deinit)
    struct convert_settings settings = {.options.replay.finder = finder};
    TRY(convert_settings_read(invocation, &settings));
    settings.options.pprof.labels |= input->more_labels;
    settings.options.pprof.spool = input->spool;
    file_require_spare_descriptors();
    AUTO(kallsyms_destroy) struct kallsyms *kallsyms = NULL;
    const char *kallsyms_path = flag_value(invocation, &flag_kallsyms, NULL);
    if (kallsyms_path)
        TRY(kallsyms_load(kallsyms_path, &kallsyms));
    if (kallsyms && kallsyms_is_cut_short(kallsyms))
        console_warn(invocation->console,
                     "%s seems cut off, so the functions at its end get no names; copy it again "
                     "or, if it is whole, end it with a newline",
                     kallsyms_path);
    settings.options.replay.names_host_kernel = !kallsyms && demand != DEMAND_FACTS;
    TRY(open_source(path, &input->source));
    enum input_kind kind;
    TRY(input_kind_of(input->source, &kind, &input->format));
    if (kind == INPUT_PROFILE && demand == DEMAND_RECORDING)
        return error_hint(error_new(ERROR_INPUT,
                                    "%s is not a recording: it looks like a pprof profile",
                                    source_name(input->source)),
                          "perfport symbolize and perfport report take profiles");
    /* Another tool's samples are not spooled, and keep these as labels. */
    if (kind == INPUT_FOREIGN && input->spool)
        settings.options.pprof.labels |= LABEL_TIME | LABEL_CPU;
    const bool allows_empty = demand == DEMAND_FACTS || flag_given(invocation, &flag_allow_empty);
    TRY(kind == INPUT_FOREIGN ? read_foreign(invocation, &settings.options, allows_empty, input)
        : kind == INPUT_PROFILE
            ? read_profile(invocation, &settings.options.replay.filter, allows_empty, input)
            : read_recording(invocation, path, &settings.options, allows_empty, input));
    if (kallsyms)
        kernel_frames_name(input->profile, kallsyms, kallsyms_path,
                           settings.options.replay.observer);
    return NULL;
}

void input_warn_of_losses(const struct invocation *invocation, const struct input *input)
{
    if (input->recording)
        conversion_warn_of_lost_stacks(invocation->console, source_name(input->source),
                                       recording_facts(input->recording), &input->conversion);
}

char *input_summary(const struct input *input)
{
    if (input->recording)
        return conversion_summary(&input->conversion);
    if (input->foreign_samples)
        return xasprintf("%" PRIu64 " sample%s", input->foreign_samples,
                         text_plural(input->foreign_samples));
    const size_t count = input->profile->samples.count;
    return xasprintf("%zu stack%s", count, text_plural(count));
}

void input_deinit(struct input *input)
{
    replay_account_deinit(&input->conversion);
    recording_destroy(input->recording);
    source_destroy(input->source);
    profile_destroy(input->profile);
}

struct error *input_load(struct invocation *invocation, const char *path, struct finder *finder,
                         struct profile **profile)
{
    SCOPED(input_deinit) struct input input = {0};
    TRY(input_read(invocation, path, DEMAND_ANY, finder, &input));
    *profile = TAKE(input.profile);
    return NULL;
}

const char *input_usual_path(void)
{
    return access("perfport.data", F_OK) == 0 ? "perfport.data"
           : access("perf.data", F_OK) == 0   ? "perf.data"
                                              : NULL;
}

const char *input_default_path(void)
{
    struct stat ours, perfs;
    if (stat("perf.data", &perfs) != 0)
        return "perfport.data";
    return stat("perfport.data", &ours) == 0 && file_modified(&ours) >= file_modified(&perfs)
               ? "perfport.data"
               : "perf.data";
}

static bool holds_recording(const char *path)
{
    struct stat status;
    AUTO(source_destroy) struct source *source = NULL;
    struct cursor start = {0};
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        error_destroy(source_open(path, &source));
    if (source)
        error_destroy(source_peek(source, &start));
    return recording_starts_here(start);
}

/* A slip of the hand could otherwise cost the only unstripped copy. */
static bool holds_binary(const char *path)
{
    AUTO(elf_file_close) struct elf_file *file = NULL;
    error_destroy(elf_file_open(path, &file));
    return file;
}

static bool holds_profile(const char *path)
{
    struct stat status;
    AUTO(source_destroy) struct source *source = NULL;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        error_destroy(source_open(path, &source));
    if (!source)
        return false;
    enum input_kind kind;
    const struct format *format;
    AUTO(error_destroy) struct error *neither = input_kind_of(source, &kind, &format);
    return !neither && kind == INPUT_PROFILE;
}

static struct error *check_suits_text(const struct invocation *invocation, const char *path)
{
    static const char *const endings[] = {".pb", ".pb.gz", ".pprof", ".pprof.gz"};
    struct error *error =
        holds_profile(path)
            ? error_new(ERROR_INPUT, "will not replace the profile %s with text", path)
            : NULL;
    for (size_t i = 0; !error && i < COUNT_OF(endings); i++)
        if (text_ends_with(path, endings[i]))
            error = error_new(ERROR_INPUT, "will not write text to %s, which is a profile's name",
                              path);
    return error_hint(
        error,
        "give %s's text another name; profiles come from the -o of convert, symbolize and merge",
        invocation->command->name);
}

/* The files of a --threads directory, other than its header, have no magic number. */
static bool is_in_recording_directory(const char *path)
{
    AUTO_FREE char *directory = path_directory(path);
    AUTO_FREE char *header_path = recording_header_path(directory);
    uint64_t number;
    return text_starts_with(path_base_name(path), "data.") &&
           text_parse_decimal(path_base_name(path) + strlen("data."), &number) &&
           holds_recording(header_path);
}

struct error *input_check_kept(const struct invocation *invocation, const char *output)
{
    struct stat status;
    if (text_equals(output, "-") || stat(output, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    vec_each (operand, &invocation->operands)
        if (file_is_same(*operand, output))
            return error_hint(error_new(ERROR_INPUT, "will not replace the input %s", output),
                              "give -o another name");
    return NULL;
}

struct error *input_open_output(const struct invocation *invocation, const char *path,
                                bool is_binary, struct output **output)
{
    if (text_equals(path, "-") && is_binary && isatty(STDOUT_FILENO))
        return error_new(ERROR_USAGE,
                         "standard output is a terminal; redirect it, or give -o FILE");
    if (!text_equals(path, "-") && (holds_recording(path) || is_in_recording_directory(path)))
        return error_hint(error_new(ERROR_INPUT, "will not replace the recording %s", path),
                          "give -o another name");
    /* A profile may be rewritten in place, but nothing could bring another tool's file back. */
    if (!holds_profile(path))
        TRY(input_check_kept(invocation, path));
    if (!text_equals(path, "-") && holds_binary(path))
        return error_hint(error_new(ERROR_INPUT, "will not replace the binary %s", path),
                          "give -o another name; binaries are read from --binary-path");
    if (!text_equals(path, "-") && !is_binary)
        TRY(check_suits_text(invocation, path));
    TRY(is_binary ? output_open(path, output) : output_open_text(path, output));
    /* pprof creates the file, and reads it through the descriptor that it kept. */
    if (invocation->command->is_run_by_pprof)
        output_keep_inode(*output);
    return NULL;
}
