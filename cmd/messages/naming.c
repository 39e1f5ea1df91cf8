#include "cmd/messages/naming.h"

#include <math.h>
#include <stdio.h>

#include "lib/base/directory.h"
#include "symbolize/advice.h"

#define MOST_GAPS_LISTED 4
#define MOST_WARNINGS 3

static const char *shown_path(const struct binary_account *row)
{
    return *row->binary->path ? row->binary->path : "(a mapping with no name)";
}

static double unnamed_weight(const struct binary_account *row)
{
    return row->binary->weight - row->binary->named_weight;
}

/* A missing file is routine, but a wrong or damaged one is a mistake that someone should fix. */
static bool deserves_warning(const struct binary_account *row)
{
    return row->source ? row->reading.damage != NULL : search_log_first_refusal(&row->log) != NULL;
}

static bool has_warning(const struct binary_account *row)
{
    return deserves_warning(row) || row->reading.missing || (row->source && !row->verified);
}

/* A remedy is not given twice in a row. */
static void warn_about(struct console *console, const struct binary_account *row,
                       char **last_remedy)
{
    const char *path = shown_path(row);
    if (deserves_warning(row)) {
        SCOPED(advice_deinit) struct advice advice = advice_for(row);
        console_warn(console, "%s: %s", path, advice.reason);
        if (!*last_remedy || !text_equals(*last_remedy, advice.remedy))
            console_follow_up(console, "%s", advice.remedy);
        free(*last_remedy);
        *last_remedy = TAKE(advice.remedy);
        return;
    }
    if (row->source && !row->verified)
        console_warn(console, "%s has no recorded build ID, so its names from %s are unverified",
                     path, text_equals(path, row->source) ? "the file here" : row->source);
    if (row->reading.missing) {
        console_warn(console, "%s lacks inlined frames: its DWARF needs %s, which was not found",
                     path, row->reading.missing);
        console_follow_up(console, "add that file, from the same build, to --binary-path");
    }
}

static bool was_tried(const struct naming_account *account, const char *path)
{
    vec_each (row, &account->rows)
        vec_each (attempt, &row->log.attempts)
            if (text_equals(attempt->path, path))
                return true;
    return false;
}

/* A wrong build under another name is no binary's candidate, so nothing else would mention it. */
static void warn_of_strays(struct console *console, struct finder *finder,
                           const struct naming_account *account)
{
    const struct binary_account *needy = NULL;
    vec_each (row, &account->rows)
        if (!needy && row->was_sought && row->binary->kind == CODE_FILE && unnamed_weight(row) > 0)
            needy = row;
    if (!needy)
        return;
    SCOPED(search_log_deinit) struct search_log files = {0};
    finder_list_single_files(finder, &files);
    vec_each (file, &files.attempts)
        if (!was_tried(account, file->path))
            console_warn(console,
                         "%s is none of the binaries that lack names: %s, and that of %s is %s",
                         file->path, file->remark, shown_path(needy),
                         needy->binary->id.gnu ? needy->binary->id.gnu : "not recorded");
}

static bool gave_a_file(const struct naming_account *account, const char *archive)
{
    vec_each (row, &account->rows)
        vec_each (attempt, &row->log.attempts)
            if (attempt->verdict == VERDICT_MATCH && path_is_within(attempt->path, archive))
                return true;
    return false;
}

static void tell_idle_archives(struct console *console, const struct naming_account *account,
                               const struct search_log *archives, bool is_warning)
{
    const size_t most = console->verbosity == VERBOSITY_DETAILED ? SIZE_MAX : MOST_WARNINGS;
    size_t count = 0;
    vec_each (archive, &archives->attempts)
        if (!gave_a_file(account, archive->path) && count++ < most)
            (is_warning ? console_warn : console_say)(console, "%s gave nothing: %s", archive->path,
                                                      archive->remark);
    if (count > most)
        console_say(console, "%zu more archive%s gave nothing; -v lists them", count - most,
                    text_plural(count - most));
}

/* That is news only while names are missing, and a mistake only if the user named the archive. */
static void warn_of_idle_archives(struct console *console, struct finder *finder,
                                  const struct naming_account *account)
{
    bool lacks_names = false;
    vec_each (row, &account->rows)
        lacks_names |= row->was_sought && unnamed_weight(row) > 0;
    if (!lacks_names)
        return;
    SCOPED(search_log_deinit) struct search_log named = {0};
    SCOPED(search_log_deinit) struct search_log found = {0};
    finder_list_archives(finder, &named, &found);
    tell_idle_archives(console, account, &named, true);
    tell_idle_archives(console, account, &found, false);
}

static void explain_search(struct console *console, const struct search_log *log)
{
    vec_each (attempt, &log->attempts)
        console_follow_up(console, "  %s: %s", attempt->path, attempt->remark);
}

static void explain(struct console *console, const struct binary_account *row)
{
    const struct profile_binary *binary = row->binary;
    const char *id = binary_id_text(binary->id);
    console_follow_up(console, "%s (%s%s): %s%s%s", shown_path(row), id ? "ID " : "no ID",
                      id ? id : "", binary_status_text(row->status), row->source ? ", from " : "",
                      row->source ? row->source : "");
    explain_search(console, &row->log);
    if (unnamed_weight(row) > 0) {
        SCOPED(advice_deinit) struct advice advice = advice_for(row);
        console_follow_up(console, "  so some frames have no name: %s", advice.reason);
    } else if (!row->was_sought) {
        console_follow_up(console, "  not looked for, since its frames had names");
    }
}

struct percent_text naming_share(const struct naming_account *account)
{
    const double percent = account_named_percent(account);
    struct percent_text share;
    (void)snprintf(share.text, sizeof share.text, "%.*f%%", percent == 100 ? 0 : 1,
                   percent == 100 ? percent : fmin(percent, 99.9));
    return share;
}

struct gap {
    const struct binary_account *row;
    double percent;
    const char *whole; /* What that is a share of. */
};

/* Deep stacks of named callers would hide a hot binary, and a named leaf its unnamed callers. */
static struct gap gap_of(const struct naming_account *account, const struct binary_account *row)
{
    const double leaves = account->binaries.leaf_weight;
    const double of_samples = leaves > 0 ? 100 * row->binary->unnamed_leaf_weight / leaves : 0;
    const double of_frames = 100 * unnamed_weight(row) / account->binaries.weight;
    return (struct gap){row, fmax(of_samples, of_frames),
                        of_samples >= of_frames ? "samples" : "frames"};
}

double naming_largest_gap(const struct naming_account *account)
{
    double largest = 0;
    vec_each (row, &account->rows)
        if (unnamed_weight(row) > 0)
            largest = fmax(largest, gap_of(account, row).percent);
    return largest;
}

static int compare_gaps(const void *a, const void *b)
{
    const struct gap *one = a, *other = b;
    return one->percent != other->percent ? COMPARE(other->percent, one->percent)
                                          : COMPARE(one->row, other->row);
}

static bool was_warned_of(const struct naming_account *account, const struct binary_account *row)
{
    size_t earlier = 0;
    for (const struct binary_account *other = account->rows.items; other < row; other++)
        earlier += has_warning(other);
    return deserves_warning(row) && earlier < MOST_WARNINGS;
}

static void tell_gap(struct console *console, const struct naming_account *account,
                     const struct gap *gap)
{
    SCOPED(advice_deinit) struct advice advice = advice_for(gap->row);
    const bool was_told = was_warned_of(account, gap->row);
    console_follow_up(console, "of the %s, %s%.1f%% in %s: %s", gap->whole,
                      gap->percent < 0.05 ? "under " : "", fmax(gap->percent, 0.1),
                      shown_path(gap->row), was_told ? "see the warning above" : advice.reason);
    if (!was_told)
        console_follow_up(console, "  %s", advice.remedy);
}

static void list_gaps(struct console *console, const struct gap *gaps, size_t count)
{
    AUTO_VEC byte_buffer list = {0};
    for (size_t i = 0; i < MIN_OF(count, MOST_GAPS_LISTED); i++)
        buffer_printf(&list, "%s%s (%s%.1f%%)", i ? ", " : "",
                      path_base_name(shown_path(gaps[i].row)),
                      gaps[i].percent < 0.05 ? "under " : "", fmax(gaps[i].percent, 0.1));
    if (count > MOST_GAPS_LISTED)
        buffer_printf(&list, " and %zu more", count - MOST_GAPS_LISTED);
    console_follow_up(console, "also %s; -v says why", buffer_text(&list));
}

void naming_tell_gaps(struct console *console, const struct naming_account *account)
{
    if (console->verbosity == VERBOSITY_QUIET)
        return;
    AUTO_VEC VEC(struct gap) gaps = {0};
    vec_each (row, &account->rows)
        if (unnamed_weight(row) > 0)
            vec_push(&gaps, gap_of(account, row));
    vec_sort(&gaps, compare_gaps);
    const size_t told =
        console->verbosity == VERBOSITY_DETAILED ? gaps.count : MIN_OF(gaps.count, 1);
    for (size_t i = 0; i < told; i++)
        tell_gap(console, account, &gaps.items[i]);
    if (told < gaps.count)
        list_gaps(console, gaps.items + told, gaps.count - told);
}

void naming_warn(struct console *console, struct finder *finder,
                 const struct naming_account *account, bool explains)
{
    size_t warnings = 0;
    vec_each (row, &account->rows) {
        if (explains)
            explain(console, row);
        else if (row->source)
            console_detail(console, "%s: %s, from %s", shown_path(row),
                           name_source_text(row->source_kind), row->source);
    }
    AUTO_FREE char *last_remedy = NULL;
    vec_each (row, &account->rows) {
        if (!has_warning(row))
            continue;
        if (warnings++ == MOST_WARNINGS && console->verbosity != VERBOSITY_DETAILED) {
            console_say(console, "-v shows the warnings about other binaries");
            break;
        }
        warn_about(console, row, &last_remedy);
    }
    warn_of_strays(console, finder, account);
    warn_of_idle_archives(console, finder, account);
}
