#include "cmd/messages/naming.h"

#include <math.h>
#include <stdio.h>

#include "symbolize/advice.h"

#define MOST_GAPS_SHOWN 5
#define MOST_WARNINGS 10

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

/* Whether there was anything to warn of. */
static bool warn_about(struct console *console, const struct binary_account *row)
{
    const char *path = shown_path(row);
    if (deserves_warning(row)) {
        SCOPED(advice_deinit) struct advice advice = advice_for(row);
        console_warn(console, "%s: %s", path, advice.reason);
        console_follow_up(console, "%s", advice.remedy);
        return true;
    }
    if (row->source && !row->verified)
        console_warn(console, "%s has no recorded build ID, so its names from %s are unverified",
                     path, row->source);
    if (row->reading.missing) {
        console_warn(console, "%s lacks inlined frames: its DWARF needs %s, which was not found",
                     path, row->reading.missing);
        console_follow_up(console, "add that file, from the same build, to --binary-path");
    }
    return row->reading.missing || (row->source && !row->verified);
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

static int compare_gaps(const void *a, const void *b)
{
    const struct binary_account *one = *(const struct binary_account *const *)a;
    const struct binary_account *other = *(const struct binary_account *const *)b;
    return unnamed_weight(one) != unnamed_weight(other)
               ? COMPARE(unnamed_weight(other), unnamed_weight(one))
               : COMPARE(one, other);
}

void naming_tell_gaps(struct console *console, const struct naming_account *account)
{
    if (console->verbosity == VERBOSITY_QUIET)
        return;
    AUTO_VEC VEC(const struct binary_account *) gaps = {0};
    vec_each (row, &account->rows)
        if (unnamed_weight(row) > 0)
            vec_push(&gaps, row);
    vec_sort(&gaps, compare_gaps);
    const size_t shown =
        console->verbosity == VERBOSITY_DETAILED ? gaps.count : MIN_OF(gaps.count, MOST_GAPS_SHOWN);
    AUTO_FREE char *last_remedy = NULL;
    for (size_t i = 0; i < shown; i++) {
        const struct binary_account *row = gaps.items[i];
        SCOPED(advice_deinit) struct advice advice = advice_for(row);
        const double percent = 100 * unnamed_weight(row) / account->binaries.weight;
        const bool was_told = deserves_warning(row) && row < account->rows.items + MOST_WARNINGS;
        console_follow_up(console, "%s%.1f%% in %s: %s", percent < 0.05 ? "under " : "",
                          fmax(percent, 0.1), shown_path(row),
                          was_told ? "see the warning above" : advice.reason);
        if (was_told)
            continue;
        if (!last_remedy || !text_equals(last_remedy, advice.remedy))
            console_follow_up(console, "  %s", advice.remedy);
        free(last_remedy);
        last_remedy = TAKE(advice.remedy);
    }
    if (shown < gaps.count)
        console_follow_up(console, "and %zu more, which -v lists", gaps.count - shown);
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
    vec_each (row, &account->rows) {
        if (warnings == MOST_WARNINGS && console->verbosity != VERBOSITY_DETAILED) {
            console_say(console, "-v shows any further warnings");
            break;
        }
        warnings += warn_about(console, row);
    }
    warn_of_strays(console, finder, account);
}
