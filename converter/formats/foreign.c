#include "converter/formats/foreign.h"

#include <inttypes.h>

#include "lib/base/lines.h"
#include "lib/profile/footprint.h"

/* As in a title that was pasted from a terminal, escapes and form feeds are allowed. */
static bool is_text(const byte_buffer *text)
{
    vec_each (byte, text)
        if (*byte < ' ' && (!*byte || !strchr("\n\r\t\f\032\033", *byte)))
            return false;
    return true;
}

struct error *input_start_read(struct source *source, struct input_start *start)
{
    TRY(source_peek(source, &start->bytes));
    start->is_all = start->bytes.left < SOURCE_PEEK_BYTES;
    AUTO_VEC byte_buffer text = {0};
    buffer_append(&text, start->bytes.next, start->bytes.left);
    struct lines lines = lines_over(&text);
    if (!is_text(&text))
        return NULL;
    for (const char *line; (line = lines_next(&lines));) {
        while (line > (const char *)text.items && line[-1] && strchr(BLANKS, line[-1]))
            line--;
        vec_push(&start->lines, xstrdup(line));
    }
    return NULL;
}

void input_start_deinit(struct input_start *start)
{
    text_list_deinit(&start->lines);
}

bool foreign_is_comment(const char *line)
{
    line += strspn(line, BLANKS);
    return line[0] == '#' && (!line[1] || strchr(BLANKS, line[1]));
}

void foreign_input_deinit(struct foreign_input *input)
{
    profile_destroy(input->profile);
    table_deinit(&input->location_index);
}

string_id foreign_string(struct foreign_input *input, const char *text)
{
    const char *rest = text;
    while (*rest && (unsigned char)*rest < 0x80)
        rest++;
    AUTO_FREE char *valid = *rest ? text_to_utf8(text, strlen(text)) : NULL;
    return profile_string(input->profile, valid ? valid : text);
}

static bool is_same_location(const struct pprof_location *a, const struct pprof_location *b)
{
    if (a->address != b->address || a->mapping != b->mapping || a->line_count != b->line_count)
        return false;
    for (uint32_t i = 0; i < a->line_count; i++)
        if (a->lines[i].function != b->lines[i].function || a->lines[i].line != b->lines[i].line)
            return false;
    return true;
}

location_id foreign_location(struct foreign_input *input, struct pprof_location wanted)
{
    struct profile *profile = input->profile;
    uint32_t hash = hash_pair(wanted.address, wanted.mapping);
    for (uint32_t i = 0; i < wanted.line_count; i++)
        hash = hash_pair((uint64_t)hash << 32 | wanted.lines[i].function,
                         (uint64_t)wanted.lines[i].line);
    table_each_match (index, &input->location_index, hash)
        if (is_same_location(&profile->locations.items[index], &wanted))
            return index + 1;
    table_add(&input->location_index, hash, profile->locations.count);
    const location_id id = profile_add_location(profile, wanted.mapping, wanted.address);
    if (wanted.line_count)
        profile_set_lines(profile, profile_location(profile, id), wanted.lines, wanted.line_count);
    return id;
}

void foreign_add_type(struct foreign_input *input, const char *type, const char *unit)
{
    vec_push(&input->profile->sample_types,
             (struct value_type){foreign_string(input, type), foreign_string(input, unit)});
}

struct error *foreign_check_size(const struct foreign_input *input)
{
    const struct profile *profile = input->profile;
    const uint64_t numbered = (uint64_t)profile->locations.count + profile->functions.count +
                              profile->mappings.count + profile->label_sets.count;
    const uint64_t footprint =
        (uint64_t)profile->arena.total_bytes + profile->strings.arena.total_bytes +
        FOOTPRINT_NUMBERED * numbered +
        profile->samples.count * footprint_of_sample(0, profile->sample_types.count + 2);
    return error_prefix(footprint_check(input->options->pprof.budget, footprint,
                                        source_stored_bytes(input->source)),
                        "cannot read %s", source_name(input->source));
}

void foreign_skip_line(struct foreign_input *input, uint64_t number)
{
    if (!input->skipped_lines++)
        input->first_skipped_line = number;
}

void foreign_warn_of_skipped(struct foreign_input *input, const char *expected)
{
    const struct observer *observer = input->options->replay.observer;
    const char *name = source_name(input->source);
    input->is_damaged |= input->skipped_lines > 0;
    if (input->skipped_lines == 1)
        observer_tell(observer, NOTICE_WARNING, "skipped line %" PRIu64 " of %s, which is not %s",
                      input->first_skipped_line, name, expected);
    else if (input->skipped_lines)
        observer_tell(observer, NOTICE_WARNING,
                      "skipped %" PRIu64 " lines of %s that are not %s; the first is line %" PRIu64,
                      input->skipped_lines, name, expected, input->first_skipped_line);
}

void foreign_warn_of_cut(struct foreign_input *input)
{
    input->is_damaged = true;
    observer_tell(input->options->replay.observer, NOTICE_WARNING,
                  "%s is cut short; read it up to its last whole sample",
                  source_name(input->source));
}
