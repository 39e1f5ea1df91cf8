#include "cmd/steps/results.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "cmd/cli/flags.h"
#include "cmd/steps/input.h"
#include "lib/base/file.h"

#define USUAL_COLUMNS 80

static const char *name_of(const struct format *format)
{
    return format ? format->name : NULL;
}

static const char *report_format_at(size_t position)
{
    return name_of(format_at(USE_FOR_REPORT, position));
}

static const char *diff_format_at(size_t position)
{
    return name_of(format_at(USE_FOR_DIFF, position));
}

#define FORMAT_HELP "what to write (default: by -o's extension, else top)"

const struct flag flag_report_format = {"format", 0, "FORMAT", FORMAT_HELP, report_format_at};
const struct flag flag_diff_format = {"format", 0, "FORMAT", FORMAT_HELP, diff_format_at};
static const struct flag flag_output = {"output", 'o', "FILE",
                                        "write here (default: standard output)"};
static const struct flag flag_limit = {
    "limit", 'n', "N", "list at most N functions, or all for 0 (default: what fits the terminal)"};

const struct flag *const results_flags[] = {&flag_output, &flag_limit, NULL};

static size_t size_from_environment(const char *name, size_t fallback)
{
    const char *text = getenv(name);
    uint64_t size;
    return text && text_parse_decimal(text, &size) && size && size <= UINT16_MAX ? (size_t)size
                                                                                 : fallback;
}

static struct screen screen_of_standard_output(void)
{
    struct winsize size = {0};
    if (isatty(STDOUT_FILENO) && (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_col))
        size = (struct winsize){.ws_col = USUAL_COLUMNS};
    return (struct screen){
        .columns = size_from_environment("COLUMNS", size.ws_col),
        .lines = size.ws_row,
        .has_colour = console_colour_suits(STDOUT_FILENO),
    };
}

static bool promises_picture(const char *path)
{
    static const char *const extensions[] = {".svg", ".png", ".pdf", ".htm"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (text_ends_with(path, extensions[i]))
            return true;
    return false;
}

struct error *results_open(const struct invocation *invocation, enum format_use use,
                           struct result_output *results)
{
    const char *path = flag_value(invocation, &flag_output, "-");
    uint64_t limit = 0;
    TRY(flag_integer(invocation, &flag_limit, 0, UINT32_MAX, &limit));
    results->options.limit =
        flag_given(invocation, &flag_limit) && !limit ? SIZE_MAX : (size_t)limit;
    const int chosen = flag_choice(
        invocation, use == USE_FOR_REPORT ? &flag_report_format : &flag_diff_format, -1);
    results->format = chosen < 0 ? format_for_path(use, path) : format_at(use, (size_t)chosen);
    if (chosen < 0 && promises_picture(path))
        console_warn(invocation->console, "%s gets a table; --format html draws a flame graph",
                     path);
    results->is_in_file = !text_equals(path, "-");
    results->name = results->is_in_file ? path : "standard output";
    if (!results->is_in_file)
        results->options.screen = screen_of_standard_output();
    TRY(input_check_kept(invocation, path));
    return input_open_output(invocation, path, false, &results->output);
}

bool results_need_summary(const struct result_output *results)
{
    return (results->is_in_file || !results->format->is_table) &&
           !output_reader_left(results->output);
}

void results_deinit(struct result_output *results)
{
    output_destroy(results->output);
}
