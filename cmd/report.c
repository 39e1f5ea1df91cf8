#include <unistd.h>

#include "cmd/cli/flags.h"
#include "cmd/commands.h"
#include "cmd/steps/naming.h"
#include "cmd/steps/narrowing.h"
#include "cmd/steps/results.h"
#include "cmd/steps/search.h"
#include "cmd/steps/selection.h"
#include "converter/report/frame_choice.h"
#include "converter/report/wait_frames.h"

static const struct flag flag_sort = {
    "sort", 0, "self|total",
    "the share that orders functions (default: self); a tree starts at the leaves for self"};
static const struct flag flag_by = {"by", 0, ROW_KEY_CHOICES,
                                    "what a row of the table is (default: function)"};
static const struct flag flag_frames = {
    "frames", 0, FRAME_CHOICES,
    "which frames of an interpreter to show (default: script, but all for folded and json); "
    "all also shows those under a wait"};
static const struct flag flag_peek = {"peek", 0, "RE", "show these functions' callers and callees"};
static const struct flag flag_list_source = {
    "list", 0, "RE", "show these functions' source, with each line's share"};
static const struct flag flag_source_path = {
    "source-path", 0, "DIRS", "folders with sources for --list, separated by colons"};

/* What the table's options point to. */
struct question {
    struct pattern peek, list;
    text_list source_path;
};

static void question_deinit(struct question *question)
{
    pattern_deinit(&question->peek);
    pattern_deinit(&question->list);
    text_list_deinit(&question->source_path);
}

static struct error *check_question(const struct result_output *results)
{
    const struct table_options *options = &results->options;
    const bool regroups = options->key != BY_FUNCTION && options->key != BY_ADDRESS;
    const int count = regroups + (options->peek != NULL) + (options->list != NULL);
    if (count > 1)
        return error_new(ERROR_USAGE, "give only one of --by, --peek and --list");
    if (count && !results->format->has_rows)
        return error_new(ERROR_USAGE, "%s goes with the formats top and json, and not with %s",
                         regroups        ? "this --by"
                         : options->peek ? "--peek"
                                         : "--list",
                         results->format->name);
    return NULL;
}

static struct error *read_question(const struct invocation *invocation, struct question *question,
                                   struct result_output *results)
{
    struct table_options *options = &results->options;
    const bool is_tree = text_equals(results->format->name, "tree");
    question->peek = pattern_of(flag_peek.name, flag_value(invocation, &flag_peek, NULL));
    question->list =
        pattern_of(flag_list_source.name, flag_value(invocation, &flag_list_source, NULL));
    flag_split(invocation, &flag_source_path, ':', &question->source_path);
    vec_each (folder, &question->source_path)
        if (access(*folder, F_OK) != 0)
            console_warn(invocation->console, "%s, on the source path, does not exist", *folder);
    options->order =
        (enum top_order)flag_choice(invocation, &flag_sort, is_tree ? TOP_BY_TOTAL : TOP_BY_SELF);
    options->key = (enum row_key)flag_choice(invocation, &flag_by, BY_FUNCTION);
    options->peek = question->peek.text ? &question->peek : NULL;
    options->list = question->list.text ? &question->list : NULL;
    options->source_path = &question->source_path;
    return check_question(results);
}

static struct error *run(struct invocation *invocation)
{
    AUTO(finder_destroy) struct finder *finder = NULL;
    SCOPED(results_deinit) struct result_output results = {0};
    SCOPED(input_deinit) struct input input = {0};
    TRY(results_open(invocation, USE_FOR_REPORT, &results));
    SCOPED(question_deinit) struct question question = {0};
    TRY(read_question(invocation, &question, &results));
    TRY(search_open(invocation, SEARCH_NETWORK, &finder));
    input.more_labels = results.format->shows_time ? LABEL_MOMENT : 0;
    input.more_labels |= results.options.key == BY_THREAD ? LABEL_TID : 0;
    TRY(selection_read(invocation, invocation->operands.items[0], finder, &input));

    SCOPED(code_index_deinit)
    struct code_index code = {results.options.key == BY_ADDRESS ? MATCH_BY_ADDRESS
                                                                : MATCH_WITHIN_BUILD};
    SCOPED(view_deinit)
    struct profile_view view = {.profile = input.profile,
                                .name = source_name(input.source),
                                .code = &code,
                                .jobs = invocation->jobs};
    TRY(error_prefix(measure_choose(input.profile, selection_type(invocation), &view.measure), "%s",
                     view.name));
    selection_mention_events(invocation, input.profile, view.name);
    /* First, so that nothing is said of a stripped interpreter's frames that are not shown. */
    frame_choice_apply((enum frame_choice)flag_choice(
                           invocation, &flag_frames,
                           results.format->keeps_all_frames ? FRAMES_ALL : FRAMES_SCRIPT),
                       input.profile);
    naming_fill_in(invocation, finder, input.profile, view.name);
    pattern_settle(&question.peek, input.profile);
    pattern_settle(&question.list, input.profile);
    TRY(narrowing_apply(invocation, input.profile, &view));
    if (flag_choice(invocation, &flag_frames,
                    results.format->keeps_waits_whole ? FRAMES_ALL : FRAMES_SCRIPT) != FRAMES_ALL)
        wait_frames_fold(input.profile, true);
    TRY(view_build(&view));

    console_end_progress(invocation->console);
    TRY(results.format->write_report(&view, &results.options, results.output));
    TRY(output_commit(results.output));
    if (results_need_summary(&results)) {
        AUTO_FREE char *total = view_describe_total(&view);
        console_say(invocation->console, "reported %s to %s: %s", view.name, results.name, total);
    }
    return NULL;
}

const struct command command_report = {
    .name = "report",
    .summary = "show where the time goes: functions, callers, lines, a timeline or a flame graph",
    .operands = "[INPUT]",
    .description = "Shows where a profile's time goes. INPUT is anyone's pprof profile, or a\n"
                   "recording. Frames that have no name yet are symbolized first.\n\n"
                   "Examples:\n"
                   "  perfport report\n"
                   "  perfport report --peek malloc\n"
                   "  perfport report --list parse_row --source-path ~/src/app\n"
                   "  perfport report --format timeline\n"
                   "  perfport report profile.pb.gz --format html -o flame.html\n"
                   "  perfport report profile.pb.gz --format folded --label thread=worker\n",
    .default_operand = input_usual_path,
    .most_operands = 1,
    .flag_lists = FLAG_LISTS(FLAG_LIST(&flag_report_format), results_flags,
                             FLAG_LIST(&flag_sort, &flag_by, &flag_frames, &flag_peek,
                                       &flag_list_source, &flag_source_path),
                             narrowing_flags, selection_flags, search_flags, naming_flags,
                             input_flags, FLAG_LIST(&flag_jobs)),
    .run = run,
};
