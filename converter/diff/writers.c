/* The comparison for people: in a terminal, in a pull request and as a flame graph. */
#include "converter/diff/writers.h"

#include "converter/diff/cost_text.h"
#include "converter/report/page.h"

#define MARKDOWN_ROWS 20
#define MARKDOWN_NAME_WIDTH 120
/* On narrower screens, only the changes are shown, without the shares. */
#define COLUMNS_FOR_SELF_SHARES 66
#define COLUMNS_FOR_TOTAL_SHARES 100

static char *describe_view(const char *role, const struct profile_view *view)
{
    AUTO_FREE char *total = view_describe_total(view);
    AUTO_FREE char *quality = view_describe_quality(view);
    return xasprintf("%s: %s; %s", role, total, quality);
}

static void add_line(text_list *lines, char *line)
{
    if (line)
        vec_push(lines, line);
}

/* The sentence that every format opens with, if the cost was asked for. */
static void add_lead(const struct comparison *comparison, text_list *lines)
{
    if (comparison_has_cost(comparison))
        add_line(lines, cost_describe_change(comparison, NULL));
}

static void add_cost_findings(const struct comparison *comparison, text_list *lines)
{
    if (!comparison_has_cost(comparison))
        return;
    add_line(lines, cost_describe_gate(comparison));
    add_line(lines, cost_describe_basis(comparison));
    add_line(lines, cost_describe_raw_total(comparison));
}

static void add_findings(const struct comparison *comparison, text_list *lines)
{
    add_line(lines, comparison_describe_totals(comparison));
    add_line(lines, comparison_describe_noise(comparison));
    add_line(lines, comparison_describe_doubt(comparison));
    add_line(lines, comparison_describe_gate(comparison));
}

static const char *verdict_of(const struct comparison *comparison,
                              const struct function_change *change)
{
    if (!comparison->knows_noise)
        return "unknown";
    if (change->fails_gate)
        return "FAIL";
    if (!change_is_significant(change))
        return "noise";
    return share_growth(change->self.is_significant ? change->self : change->total) > 0 ? "grew"
                                                                                        : "shrank";
}

/* A function that fails the gate is shown whatever the limit. */
static bool is_shown(const struct comparison *comparison, const struct function_change *change,
                     size_t limit)
{
    return (size_t)(change - comparison->changes.items) < limit || change->fails_gate;
}

static const char *noise_mark(const struct comparison *comparison, struct share_change share)
{
    return comparison->knows_noise && !share.is_significant && share.base != share.new ? "~" : "";
}

static void add_share(const struct comparison *comparison, struct share_change share,
                      bool shows_shares, byte_buffer *line)
{
    AUTO_FREE char *growth =
        xasprintf("%s%+.2f", noise_mark(comparison, share), share_growth(share));
    buffer_printf(line, "%8s  ", growth);
    if (shows_shares)
        buffer_printf(line, "%6.2f%% %6.2f%%  ", share.base, share.new);
}

static bool has_columns(const struct screen *screen, size_t columns)
{
    return !screen->columns || screen->columns >= columns;
}

static void write_table_row(const struct comparison *comparison,
                            const struct function_change *change, const struct screen *screen,
                            struct output *output)
{
    AUTO_VEC byte_buffer line = {0};
    add_share(comparison, change->self, has_columns(screen, COLUMNS_FOR_SELF_SHARES), &line);
    add_share(comparison, change->total, has_columns(screen, COLUMNS_FOR_TOTAL_SHARES), &line);
    buffer_printf(&line, "%-7s  ", verdict_of(comparison, change));
    enum screen_tone tone = TONE_PLAIN;
    if (change->self.is_significant)
        tone = share_growth(change->self) > 0 ? TONE_BAD : TONE_GOOD;
    else if (comparison->knows_noise && !change->total.is_significant)
        tone = TONE_FAINT;
    screen_row(screen, output, tone, buffer_text(&line), change_name(change));
}

struct error *diff_write_table(const struct comparison *comparison,
                               const struct table_options *options, struct output *output)
{
    const struct screen *screen = &options->screen;
    size_t limit = options->limit;
    SCOPED(text_list_deinit) text_list lines = {0};
    add_lead(comparison, &lines);
    add_cost_findings(comparison, &lines);
    vec_push(&lines, describe_view(comparison->base->name, comparison->base));
    vec_push(&lines, describe_view(comparison->new->name, comparison->new));
    add_findings(comparison, &lines);
    size_t other_lines = 4; /* A blank, the heading and the last two. */
    vec_each (line, &lines)
        other_lines += screen_paragraph(screen, output, "%s", *line);

    const char *shares = "   Base     New  ";
    AUTO_FREE char *heading =
        xasprintf("%8s  %s%8s  %sVerdict  ", "Self",
                  has_columns(screen, COLUMNS_FOR_SELF_SHARES) ? shares : "", "Total",
                  has_columns(screen, COLUMNS_FOR_TOTAL_SHARES) ? shares : "");
    output_print(output, "\n");
    screen_row(screen, output, TONE_HEADING, heading, "Function");
    limit = limit ? limit : screen_rows_left(screen, other_lines);
    size_t left_out = 0;
    vec_each (change, &comparison->changes) {
        if (is_shown(comparison, change, limit))
            write_table_row(comparison, change, screen, output);
        else
            left_out++;
    }
    if (left_out)
        screen_paragraph(screen, output, "and %zu more function%s; --limit 0 shows all", left_out,
                         text_plural(left_out));
    screen_paragraph(screen, output, "Changes are in percentage points%s.",
                     comparison->knows_noise ? "; ~ marks one within noise" : "");
    return NULL;
}

/*
 * Names go in code spans, where nothing is markup, a mention or a link. The fence is longer than
 * any run of backticks inside. A pipe would still end the cell, and parsers disagree about one
 * whose escape follows a backslash, so that one is spelled out.
 */
static void add_code_span(byte_buffer *line, const char *text, bool is_in_table)
{
    AUTO_FREE char *shown = screen_fit(text, MARKDOWN_NAME_WIDTH);
    AUTO_VEC byte_buffer fence = {0};
    do
        buffer_print(&fence, "`");
    while (strstr(shown, buffer_text(&fence)));
    const char *padding = fence.count > 1 ? " " : "";
    buffer_printf(line, "%s%s", buffer_text(&fence), padding);
    for (const char *next = shown; *next; next++) {
        if (*next == '|' && is_in_table)
            buffer_print(line, next > shown && next[-1] == '\\' ? "\\x7c" : "\\|");
        else
            buffer_append(line, next, 1);
    }
    buffer_printf(line, "%s%s", padding, buffer_text(&fence));
}

static void write_code_span(struct output *output, const char *text)
{
    AUTO_VEC byte_buffer span = {0};
    add_code_span(&span, text, true);
    output_print(output, buffer_text(&span));
}

static void add_name_in_prose(byte_buffer *sentence, const char *name)
{
    add_code_span(sentence, name, false);
}

/* Our own sentences, which may quote the name of a sample type. */
static void write_markdown_item(struct output *output, const char *text)
{
    AUTO_FREE char *shown = text_printable(text);
    output_print(output, "- ");
    for (const char *next = shown; *next; next++)
        output_printf(output, strchr("\\`*_[]<>&|~@#$", *next) ? "&#%d;" : "%c", *next);
    output_print(output, "\n");
}

static void write_markdown_row(const struct comparison *comparison,
                               const struct function_change *change, struct output *output)
{
    const struct share_change shares[] = {change->self, change->total};
    output_print(output, "| ");
    write_code_span(output, change_name(change));
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        const char *emphasis = shares[i].is_significant ? "**" : "";
        output_printf(output, " | %.2f%% → %.2f%% | %s%+.2f%s", shares[i].base, shares[i].new,
                      emphasis, share_growth(shares[i]), emphasis);
    }
    output_printf(output, " | %s |\n", verdict_of(comparison, change));
}

static void add_notes(const struct comparison *comparison, text_list *notes)
{
    add_cost_findings(comparison, notes);
    add_findings(comparison, notes);
    vec_push(notes, describe_view("Base", comparison->base));
    vec_push(notes, describe_view("New", comparison->new));
}

struct error *diff_write_markdown(const struct comparison *comparison,
                                  const struct table_options *options, struct output *output)
{
    if (comparison_has_cost(comparison)) {
        AUTO_FREE char *lead = cost_describe_change(comparison, add_name_in_prose);
        output_printf(output, "**%s**\n\n", lead);
    }
    output_print(output, "### Profile: ");
    write_code_span(output, comparison->base->name);
    output_print(output, " → ");
    write_code_span(output, comparison->new->name);
    output_print(output, "\n\n");
    SCOPED(text_list_deinit) text_list notes = {0};
    add_notes(comparison, &notes);
    vec_each (note, &notes)
        write_markdown_item(output, *note);
    output_print(output, "\n| Function | Self | Change | Total | Change | Verdict |\n"
                         "|:--|--:|--:|--:|--:|:--|\n");
    size_t left_out = 0;
    vec_each (change, &comparison->changes) {
        if (is_shown(comparison, change, options->limit ? options->limit : MARKDOWN_ROWS))
            write_markdown_row(comparison, change, output);
        else
            left_out++;
    }
    output_printf(output, "\nChanges are in percentage points%s.",
                  comparison->knows_noise ? ", and bold where they are beyond noise" : "");
    if (left_out)
        output_printf(output, " Not shown: %zu more function%s.", left_out, text_plural(left_out));
    output_print(output, "\n");
    return NULL;
}

struct error *diff_write_page(const struct comparison *comparison,
                              const struct table_options *options, struct output *output)
{
    (void)options;
    AUTO_FREE struct page_verdict *verdicts =
        xcalloc(comparison->new->code->functions.count, sizeof *verdicts);
    vec_each (change, &comparison->changes)
        verdicts[change->function] = (struct page_verdict){
            change->self.is_significant, change->total.is_significant, change->fails_gate};
    AUTO_FREE char *title = xasprintf("%s → %s", comparison->base->name, comparison->new->name);
    SCOPED(text_list_deinit) text_list notes = {0};
    add_lead(comparison, &notes);
    add_notes(comparison, &notes);
    const struct html_page page = {
        .view = comparison->new,
        .title = title,
        .notes = notes,
        .base = comparison->base,
        .verdicts = verdicts,
    };
    page_write(&page, output);
    return NULL;
}
