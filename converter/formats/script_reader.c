/* perf script's text: which line is what. script_line.h takes each apart. */
#include "converter/formats/readers.h"
#include "converter/formats/script_samples.h"
#include "lib/base/line_stream.h"
#include "lib/base/lines.h"
#include "lib/profile/conventions.h"

enum sample_state {
    BETWEEN_SAMPLES,
    AFTER_HEADER,
    AFTER_OWN_FRAME, /* The header ended in a frame, so no chain need follow. */
    IN_CHAIN,
    IN_OTHER_RECORD, /* From --show-mmap-events and its like. */
};

struct text_reader {
    struct foreign_input *input;
    struct line_stream lines;
    struct script_samples samples;
    enum sample_state state;
    bool has_times;    /* Then every sample starts with one, whatever became of the blank lines. */
    bool has_binaries; /* Then a whole frame ends in a bracket. */
    bool has_headers;
};

static void text_reader_deinit(struct text_reader *reader)
{
    line_stream_deinit(&reader->lines);
    script_samples_deinit(&reader->samples);
}

/* Without times, only perf's padding of an address shows whose text this is. */
static bool has_padded_address(const char *line)
{
    AUTO_FREE char *padded = xstrdup(line);
    struct script_header header;
    script_parse_header(padded, &header);
    return header.frame && !header.has_time;
}

bool perf_script_recognize(const struct input_start *start)
{
    size_t telling = 0;
    vec_each (line, &start->lines) {
        if (text_starts_with(*line, "# captured on") || text_starts_with(*line, "# ========"))
            return true;
        telling += script_line_has_time(*line) || has_padded_address(*line) ||
                   (script_line_starts_with_address(*line) && text_ends_with(*line, ")"));
    }
    return telling && 4 * telling >= start->lines.count;
}

static void read_comment(struct text_reader *reader, const char *line)
{
    static const char *const keys[][2] = {{"# perf version : ", COMMENT_PERF_VERSION},
                                          {"# cmdline : ", COMMENT_PERF_COMMAND},
                                          {"# arch : ", COMMENT_ARCHITECTURE},
                                          {"# os release : ", COMMENT_KERNEL_RELEASE}};
    struct profile *profile = reader->input->profile;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (text_starts_with(line, keys[i][0]) && !profile_comment(profile, keys[i][1]))
            profile_add_comment(
                profile, keys[i][1],
                profile_text(profile, foreign_string(reader->input, line + strlen(keys[i][0]))));
}

static void read_frame(struct text_reader *reader, char *text)
{
    struct printed_frame frame;
    if (!script_parse_frame(text, &frame))
        return;
    reader->has_binaries |= *frame.binary != '\0';
    script_samples_add_frame(&reader->samples, &frame);
}

static bool is_chain_frame(const struct text_reader *reader, const char *line)
{
    if (!script_line_starts_with_address(line))
        return false;
    if (reader->has_times || line[0] == '\t')
        return true;
    return strchr(BLANKS, line[0]) && (reader->state == AFTER_HEADER || reader->state == IN_CHAIN);
}

static struct error *read_chain_frame(struct text_reader *reader, char *line)
{
    if (reader->state == IN_OTHER_RECORD)
        return NULL;
    /* With -F ip,sym a chain has no header. With one, this is the end of a sample that was cut. */
    if (reader->state == BETWEEN_SAMPLES && (reader->has_headers || reader->has_times)) {
        foreign_skip_line(reader->input, reader->lines.number);
        return NULL;
    }
    if (reader->state == BETWEEN_SAMPLES)
        TRY(script_samples_start(&reader->samples, &(struct script_header){"", ""}));
    /* What the header had was a data address. */
    if (reader->state == AFTER_OWN_FRAME)
        reader->samples.entries.count = 0;
    reader->state = IN_CHAIN;
    read_frame(reader, line);
    return NULL;
}

static struct error *read_header(struct text_reader *reader, char *line)
{
    struct script_header header;
    script_parse_header(line, &header);
    if (text_starts_with(header.event, "PERF_RECORD_") ||
        text_starts_with(header.comm, "PERF_RECORD_")) {
        reader->state = IN_OTHER_RECORD;
        return NULL;
    }
    TRY(script_samples_start(&reader->samples, &header));
    reader->has_headers = true;
    reader->has_times |= header.has_time;
    reader->state = header.frame ? AFTER_OWN_FRAME : AFTER_HEADER;
    if (header.frame)
        read_frame(reader, header.frame);
    return NULL;
}

/* A function's name may hold what looks like a time. */
static bool is_timed_header(const char *line, bool follows_frame)
{
    const bool is_frame = follows_frame && line[0] == '\t' &&
                          script_line_starts_with_address(line) && text_ends_with(line, ")");
    return !is_frame && script_line_has_time(line);
}

/* Without times, any line can be a header. */
static struct error *read_other_line(struct text_reader *reader, char *line)
{
    if (!reader->has_times)
        return read_header(reader, line);
    if (!text_starts_with(line + strspn(line, BLANKS), "PERF_RECORD_") &&
        reader->state != IN_OTHER_RECORD)
        foreign_skip_line(reader->input, reader->lines.number);
    return NULL;
}

static struct error *read_line(struct text_reader *reader, char *line)
{
    const char *text = line + strspn(line, BLANKS);
    const bool follows_frame = reader->state == IN_CHAIN || reader->state == AFTER_OWN_FRAME;
    struct script_source source;
    if (!*text) {
        reader->state = reader->has_times ? reader->state : BETWEEN_SAMPLES;
    } else if (foreign_is_comment(text)) {
        read_comment(reader, text);
    } else if (is_timed_header(line, follows_frame)) {
        return read_header(reader, line);
    } else if (is_chain_frame(reader, line)) {
        return read_chain_frame(reader, line);
    } else if (follows_frame && script_parse_source(line, &source)) {
        script_samples_add_source(&reader->samples, &source);
    } else {
        return read_other_line(reader, line);
    }
    return NULL;
}

static bool is_cut_off(const struct text_reader *reader, const char *line)
{
    struct script_source source;
    AUTO_FREE char *copy = reader->lines.is_unended ? xstrdup(line) : NULL;
    return copy && (source_was_cut(reader->input->source) ||
                    (reader->has_binaries && !text_ends_with(line, ")") &&
                     !script_parse_source(copy, &source)));
}

static struct error *find_times(struct text_reader *reader)
{
    SCOPED(input_start_deinit) struct input_start start = {0};
    TRY(input_start_read(reader->input->source, &start));
    vec_each (line, &start.lines)
        reader->has_times |= !foreign_is_comment(*line) && script_line_has_time(*line);
    return NULL;
}

struct error *perf_script_read(struct foreign_input *input)
{
    SCOPED(text_reader_deinit) struct text_reader reader = {input, {input->source}, {input}};
    TRY(find_times(&reader));
    bool is_cut = false;
    for (char *line; !is_cut;) {
        TRY(line_stream_next(&reader.lines, &line));
        if (!line)
            break;
        is_cut = is_cut_off(&reader, line);
        if (!is_cut)
            TRY(read_line(&reader, line));
        else if (reader.state != AFTER_OWN_FRAME && strchr(BLANKS, line[0]))
            reader.samples.is_kept = false;
    }
    TRY(script_samples_finish(&reader.samples));
    if (input->samples_seen && !reader.samples.has_frames)
        return error_hint(
            error_new(ERROR_INPUT, "%s is perf script text with no addresses in it",
                      source_name(input->source)),
            "print them with perf script -F +ip,+sym,+dso, or give the perf.data itself");
    if (is_cut || source_was_cut(input->source))
        foreign_warn_of_cut(input);
    foreign_warn_of_skipped(input, "part of a sample");
    return NULL;
}
