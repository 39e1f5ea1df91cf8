/* Folded stacks: "root;caller;leaf WEIGHT" on each line. Nothing says what a weight measures. */
#include <inttypes.h>

#include "converter/formats/readers.h"
#include "lib/base/line_stream.h"
#include "lib/base/lines.h"

#define DIGITS "0123456789"

struct folded_reader {
    struct foreign_input *input;
    struct line_stream lines;
    VEC(location_id) stack;
    uint64_t stack_count, pair_count; /* Lines read, and those that end in two numbers. */
};

static void folded_reader_deinit(struct folded_reader *reader)
{
    line_stream_deinit(&reader->lines);
    vec_free(&reader->stack);
}

static size_t last_word_of(const char *line)
{
    size_t start = strlen(line);
    while (start && !strchr(BLANKS, line[start - 1]))
        start--;
    return start;
}

static bool looks_like_number(const char *word)
{
    word += *word == '-';
    return *word && strchr(DIGITS, *word) && !word[strspn(word, DIGITS ".,'eE+")];
}

bool folded_recognize(const struct input_start *start)
{
    size_t stacks = 0, others = 0;
    vec_each (line, &start->lines) {
        const size_t weight = last_word_of(*line);
        const bool has_frames = strchr(*line, ';');
        if (foreign_is_comment(*line))
            continue;
        if (!start->is_all && line == vec_last(&start->lines))
            stacks += !stacks && !others && has_frames && !strchr("{<", **line);
        else if (weight && looks_like_number(*line + weight))
            stacks += 1 + has_frames;
        else
            others++;
    }
    return stacks > others;
}

/* "12.0" is whole, but "12.000" is twelve thousand in much of the world. */
static bool parse_weight(const char *word, int64_t *weight)
{
    const bool is_negative = *word == '-';
    const char *point = word + strcspn(word, ".");
    const size_t zeros = *point ? strspn(point + 1, "0") : 0;
    AUTO_FREE char *digits = xstrndup(word + is_negative, (size_t)(point - word) - is_negative);
    uint64_t size;
    if ((*point && (point[1 + zeros] || zeros == 3)) || !text_parse_decimal(digits, &size) ||
        size > INT64_MAX)
        return false;
    *weight = is_negative ? -(int64_t)size : (int64_t)size;
    return true;
}

static void trim_end(char *text)
{
    for (size_t end = strlen(text); end && strchr(BLANKS, text[end - 1]); end--)
        text[end - 1] = '\0';
}

static void push_frame(struct folded_reader *reader, char *name)
{
    name += strspn(name, BLANKS);
    trim_end(name);
    if (!*name)
        return;
    const string_id text = foreign_string(reader->input, name);
    struct pprof_line line = {
        profile_intern_function(reader->input->profile, (struct pprof_function){text, text})};
    vec_push(&reader->stack, foreign_location(reader->input, (struct pprof_location){
                                                                 .lines = &line, .line_count = 1}));
}

static void add_stack(struct folded_reader *reader, char *frames, int64_t weight)
{
    reader->stack.count = 0;
    for (char *end = frames + strlen(frames); end > frames; end--) {
        if (end[-1] != ';')
            continue;
        push_frame(reader, end);
        end[-1] = '\0';
    }
    push_frame(reader, frames);
    int64_t *sum =
        profile_intern_sample(reader->input->profile, reader->stack.items, reader->stack.count, 0);
    *sum = value_add(*sum, weight);
}

static struct error *read_line(struct folded_reader *reader, char *line)
{
    const char *name = source_name(reader->input->source);
    char *word = line + last_word_of(line);
    int64_t weight;
    if (parse_weight(word, &weight)) {
        *word = '\0';
        trim_end(line);
        reader->stack_count++;
        reader->pair_count += last_word_of(line) && looks_like_number(line + last_word_of(line));
        add_stack(reader, line, weight);
    } else if (looks_like_number(word)) {
        return error_hint(error_new(ERROR_INPUT, "line %" PRIu64 " of %s has the weight %.40s",
                                    reader->lines.number, name, word),
                          "a weight must be a whole number below 2^63, in plain digits; multiply "
                          "fractions by a power of ten");
    } else if (reader->lines.is_unended && strchr(line, ';')) {
        foreign_warn_of_cut(reader->input);
    } else {
        foreign_skip_line(reader->input, reader->lines.number);
    }
    return foreign_check_size(reader->input);
}

struct error *folded_read(struct foreign_input *input)
{
    SCOPED(folded_reader_deinit) struct folded_reader reader = {input, {input->source}};
    foreign_add_type(input, "weight", "");
    for (char *line;;) {
        TRY(line_stream_next(&reader.lines, &line));
        if (!line)
            break;
        line += strspn(line, BLANKS);
        if (reader.lines.is_unended && source_was_cut(input->source))
            break;
        if (*line && !foreign_is_comment(line))
            TRY(read_line(&reader, line));
    }
    if (reader.stack_count > 1 && reader.pair_count == reader.stack_count)
        return error_hint(error_new(ERROR_INPUT,
                                    "%s has two weights on each line, as a comparison has",
                                    source_name(input->source)),
                          "give perfport diff the two files that it was made from");
    if (source_was_cut(input->source))
        foreign_warn_of_cut(input);
    foreign_warn_of_skipped(input, "a stack and its weight");
    return NULL;
}
