#include "converter/formats/script_line.h"

#include "lib/base/lines.h"
#include "lib/base/text.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define INLINED " (inlined)"
#define NANO_DIGITS 9
#define MOST_WORDS 64

/* Fields are padded on the left, which tells numbers apart. These include one separating space. */
#define TID_WIDTH 6
#define PERIOD_WIDTH 11
#define ADDRESS_WIDTH 17

struct word {
    char *text;
    size_t length;
    size_t width; /* With the blanks before it. */
};

/* Only a tracepoint's own text can have more. */
struct word_list {
    struct word items[MOST_WORDS];
    size_t count;
};

static struct word next_word(char **rest)
{
    const size_t blanks = strspn(*rest, BLANKS);
    const struct word word = {*rest + blanks, strcspn(*rest + blanks, BLANKS)};
    *rest = word.text + word.length;
    return (struct word){word.text, word.length, blanks + word.length};
}

static bool consists_of(struct word word, const char *characters)
{
    return word.length && strspn(word.text, characters) == word.length;
}

static bool is_address(const char *text)
{
    const size_t length = strspn(text, HEX_DIGITS);
    return length && length <= 16 && (!text[length] || strchr(BLANKS, text[length]));
}

/* Such as "1234.567890:", with six or nine decimals. */
static bool is_time(const char *text)
{
    const size_t whole = strspn(text, DIGITS);
    if (!whole || whole > 10 || text[whole] != '.')
        return false;
    const size_t decimals = strspn(text + whole + 1, DIGITS);
    const char *end = text + whole + 1 + decimals;
    return (decimals == 6 || decimals == NANO_DIGITS) && *end == ':' &&
           (!end[1] || strchr(BLANKS, end[1]));
}

static uint64_t parse_time(const char *text)
{
    char *rest;
    uint64_t nanos = strtoull(text, &rest, 10);
    rest++;
    for (int i = 0; i < NANO_DIGITS; i++)
        nanos = nanos * 10 + (*rest == ':' ? 0 : (uint64_t)(*rest++ - '0'));
    return nanos;
}

bool script_line_has_time(const char *line)
{
    for (line += strspn(line, BLANKS); *line; line += strspn(line, BLANKS)) {
        if (is_time(line))
            return true;
        line += strcspn(line, BLANKS);
    }
    return false;
}

bool script_line_starts_with_address(const char *line)
{
    return is_address(line + strspn(line, BLANKS));
}

static bool cut_suffix(char *text, const char *suffix)
{
    const bool has_it = text_ends_with(text, suffix);
    if (has_it)
        text[strlen(text) - strlen(suffix)] = '\0';
    return has_it;
}

/* Where a "+0x1a" starts that ends at `end`, or else `end`. */
static char *offset_before(const char *text, char *end)
{
    char *digits = end;
    while (digits > text && strchr(HEX_DIGITS, digits[-1]))
        digits--;
    const bool has_offset =
        digits < end && digits - text >= 3 && strncmp(digits - 3, "+0x", 3) == 0;
    return has_offset ? digits - 3 : end;
}

/* Symbols and paths both may hold brackets, so this goes by how a binary's name starts. */
static const char *cut_binary(char *text)
{
    char *end = text + strlen(text);
    if (end == text || end[-1] != ')')
        return "";
    for (char *open = end - 1; open > text; open--) {
        if (*open != '(' || !strchr(BLANKS, open[-1]) ||
            !(strchr("/[", open[1]) || offset_before(text, open - 1) < open - 1))
            continue;
        *offset_before(open, end - 1) = '\0';
        while (open > text && strchr(BLANKS, open[-1]) && open[-1])
            *--open = '\0';
        while (!*open)
            open++;
        return open + 1;
    }
    return "";
}

bool script_parse_frame(char *line, struct printed_frame *frame)
{
    if (!script_line_starts_with_address(line))
        return false;
    char *rest;
    frame->address = strtoull(line, &rest, 16);
    frame->is_inlined = cut_suffix(rest, INLINED);
    frame->binary = cut_binary(rest);
    rest += strspn(rest, BLANKS);
    *offset_before(rest, rest + strlen(rest)) = '\0';
    frame->symbol = text_equals(rest, "[unknown]") ? "" : rest;
    if (text_equals(frame->binary, "[unknown]"))
        frame->binary = "";
    return true;
}

/* It is "FILE:LINE", or "BINARY[ADDRESS]" where the line is not known. */
bool script_parse_source(char *line, struct script_source *source)
{
    line += strspn(line, BLANKS);
    const bool is_inlined = text_ends_with(line, INLINED);
    const char *end = line + strlen(line) - (is_inlined ? strlen(INLINED) : 0);
    char *colon = strrchr(line, ':');
    const char *bracket = strrchr(line, '[');
    const bool has_line = colon && colon + 1 < end && colon + 1 + strspn(colon + 1, DIGITS) == end;
    const bool has_address = bracket && bracket > line && !strchr(BLANKS, bracket[-1]) &&
                             end[-1] == ']' &&
                             bracket + 1 + strspn(bracket + 1, HEX_DIGITS) == end - 1;
    if ((!has_line && !has_address) || is_address(line))
        return false;
    *source = (struct script_source){"", has_line ? strtoll(colon + 1, NULL, 10) : 0, is_inlined};
    if (has_line)
        *colon = '\0';
    source->file = has_line && !text_equals(line, "??") ? line : "";
    return true;
}

static bool is_event(struct word word)
{
    return word.length > 1 && word.text[word.length - 1] == ':' && !is_time(word.text);
}

static bool is_own_address(struct word word)
{
    return word.width >= ADDRESS_WIDTH && is_address(word.text);
}

static bool parse_task(struct word word, struct script_header *header)
{
    char *rest;
    const int64_t first = strtoll(word.text, &rest, 10);
    const bool has_both = *rest == '/';
    const char *second = rest + has_both;
    const int64_t last = has_both ? strtoll(second, &rest, 10) : first;
    if (!consists_of(word, DIGITS "-/") || rest != word.text + word.length ||
        (has_both && rest == second))
        return false;
    header->pid = first;
    header->tid = last;
    header->has_pid = has_both;
    return header->has_tid = true;
}

/* Whether a word is one of those between the task and the time: -F +misc's letters, or +tod's date.
 */
static bool is_ignored(const struct word_list *words, size_t position)
{
    const struct word word = words->items[position];
    if (position < 1)
        return false;
    if (consists_of(word, "KUHGgMESp"))
        return word.length <= 2 && consists_of(words->items[position - 1], DIGITS "-/[]");
    return (word.length == strlen("2000-01-01") && consists_of(word, DIGITS "-") &&
            word.text[4] == '-') ||
           (word.length >= strlen("00:00:00") && consists_of(word, DIGITS ":.") &&
            word.text[2] == ':');
}

/* The first `count` words, from the right, since a name may hold spaces and digits. */
static void parse_prefix(const struct word_list *words, size_t count, struct script_header *header)
{
    const struct word *items = words->items;
    while (count && is_ignored(words, count - 1))
        count--;
    const struct word cpu = count ? items[count - 1] : (struct word){0};
    if (cpu.length > 2 && cpu.text[0] == '[' &&
        strspn(cpu.text + 1, DIGITS "-") == cpu.length - 2) {
        header->cpu = strtoll(cpu.text + 1, NULL, 10);
        header->has_cpu = true;
        count--;
    }
    if (count && (header->has_time || header->has_cpu ||
                  items[count - 1].width + (count == 1) >= TID_WIDTH ||
                  memchr(items[count - 1].text, '/', items[count - 1].length)))
        count -= parse_task(items[count - 1], header);
    if (!count)
        return;
    items[count - 1].text[items[count - 1].length] = '\0';
    header->comm = items[0].text;
}

/* A data address comes before the frame's, so that is the last. Without padding it must be first.
 */
static char *find_frame(char *rest)
{
    char *found = script_line_starts_with_address(rest) && text_ends_with(rest, ")") ? rest : NULL;
    for (struct word word; (word = next_word(&rest)).length;)
        if (is_own_address(word))
            found = word.text;
    return found;
}

/* The position of the time or, failing that, of the event or the frame. */
static size_t find_anchor(const struct word_list *words)
{
    for (size_t i = 0; i < words->count; i++)
        if (is_time(words->items[i].text))
            return i;
    for (size_t i = 0; i < words->count; i++)
        if (is_event(words->items[i]) || is_own_address(words->items[i]))
            return i;
    return words->count;
}

static bool is_period(const struct word_list *words, size_t position, bool follows_time)
{
    if (position >= words->count || !consists_of(words->items[position], DIGITS))
        return false;
    const size_t width = words->items[position].width + (position == 0);
    return follows_time ? width < ADDRESS_WIDTH : width >= PERIOD_WIDTH;
}

void script_parse_header(char *line, struct script_header *header)
{
    struct word_list words;
    char *rest = line;
    for (words.count = 0; words.count < MOST_WORDS && *rest; words.count++)
        words.items[words.count] = next_word(&rest);
    *header = (struct script_header){"", ""};
    size_t prefix = find_anchor(&words), next = prefix;
    header->has_time = next < words.count && is_time(words.items[next].text);
    if (header->has_time)
        header->time = parse_time(words.items[next++].text);
    header->has_period = is_period(&words, header->has_time ? next : prefix - 1, header->has_time);
    if (header->has_period)
        header->period = strtoull(words.items[header->has_time ? next++ : --prefix].text, NULL, 10);
    const bool has_event =
        next < words.count &&
        (is_event(words.items[next]) || text_starts_with(words.items[next].text, "PERF_RECORD_"));
    next += has_event;
    header->frame =
        find_frame(next ? words.items[next - 1].text + words.items[next - 1].length : line);
    if (has_event) {
        header->event = words.items[next - 1].text;
        words.items[next - 1].text[words.items[next - 1].length - 1] = '\0';
    }
    parse_prefix(&words, prefix, header);
}
