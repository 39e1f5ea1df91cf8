/*
 * gperftools' CPU profile. In words of the profiled program's size and order, it has a header
 * (0, 3, 0, period in microseconds, 0), records (count, depth, addresses from the leaf) and a last
 * record (0, 1, 0). The text of /proc/self/maps follows.
 */
#include "converter/formats/readers.h"
#include "converter/replay/local_file.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/lines.h"
#include "lib/perfdata/maps_line.h"
#include "lib/profile/conventions.h"

#define HEADER_WORDS 5
#define NANOS_PER_MICRO 1000
#define LONGEST_PERIOD_MICROS 1000000000
#define DEEPEST_STACK 65536

struct word_form {
    unsigned size;
    bool big_endian;
};

struct listed_mapping {
    struct memory_mapping place;
    const char *path;
    mapping_id id;
};

struct gperftools_reader {
    struct foreign_input *input;
    struct word_form form;
    byte_buffer bytes;
    VEC(location_id) stack;
    VEC(struct listed_mapping) mappings; /* In address order. */
};

static void gperftools_reader_deinit(struct gperftools_reader *reader)
{
    vec_free(&reader->bytes);
    vec_free(&reader->stack);
    vec_free(&reader->mappings);
}

/* The period in microseconds, or 0 if this is no header. */
static uint64_t read_header(struct cursor start, struct word_form *form)
{
    static const struct word_form forms[] = {{8, false}, {8, true}, {4, false}, {4, true}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct cursor words = cursor_over(start.next, start.left, forms[i].big_endian);
        uint64_t header[HEADER_WORDS];
        for (size_t j = 0; j < HEADER_WORDS; j++)
            header[j] = cursor_word(&words, forms[i].size);
        *form = forms[i];
        if (!words.overrun && !header[0] && header[1] == 3 && !header[2] && header[3] &&
            header[3] <= LONGEST_PERIOD_MICROS && !header[4])
            return header[3];
    }
    return 0;
}

bool gperftools_recognize(const struct input_start *start)
{
    struct word_form form;
    return read_header(start->bytes, &form) != 0;
}

/* There are fewer only at the end of the input. They last until the next call. */
static struct error *read_words(struct gperftools_reader *reader, size_t count,
                                struct cursor *words)
{
    size_t got;
    vec_reserve(&reader->bytes, count * reader->form.size + 1);
    TRY(source_read(reader->input->source, reader->bytes.items, count * reader->form.size, &got));
    *words = cursor_over(reader->bytes.items, got, reader->form.big_endian);
    return NULL;
}

static void add_sample(struct gperftools_reader *reader, struct cursor addresses, int64_t count)
{
    struct foreign_input *input = reader->input;
    const uint64_t leaf = cursor_word(&addresses, reader->form.size);
    reader->stack.count = 0;
    vec_push(&reader->stack, foreign_location(input, (struct pprof_location){leaf}));
    for (bool is_first = true; addresses.left; is_first = false) {
        const uint64_t address = cursor_word(&addresses, reader->form.size);
        /* Some versions list the leaf twice: from the signal's context, and from the unwinder. */
        if (address && (address != leaf || !is_first))
            vec_push(&reader->stack, foreign_location(input, (struct pprof_location){address - 1}));
    }
    int64_t *values =
        profile_intern_sample(input->profile, reader->stack.items, reader->stack.count, 0);
    int64_t time;
    values[0] = value_add(values[0], count);
    values[1] = __builtin_mul_overflow(values[0], input->profile->period, &time) ? INT64_MAX : time;
    input->samples_seen = input->samples = (uint64_t)value_add((int64_t)input->samples, count);
}

static struct error *read_samples(struct gperftools_reader *reader, bool *has_ended)
{
    for (struct cursor words;;) {
        TRY(read_words(reader, 2, &words));
        const uint64_t count = cursor_word(&words, reader->form.size);
        const uint64_t depth = cursor_word(&words, reader->form.size);
        if (words.overrun)
            return NULL;
        if (depth > DEEPEST_STACK || count > INT64_MAX)
            return error_new(ERROR_INPUT, "%s is damaged: a sample's count or depth is impossible",
                             source_name(reader->input->source));
        TRY(read_words(reader, (size_t)depth, &words));
        if (words.left < depth * reader->form.size)
            return NULL;
        *has_ended = !count && depth == 1;
        if (*has_ended)
            return NULL;
        if (count && depth)
            add_sample(reader, words, (int64_t)count);
        TRY(foreign_check_size(reader->input));
    }
}

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const struct listed_mapping *)a)->place.start,
                   ((const struct listed_mapping *)b)->place.start);
}

/* A line "build=PATH" defines "$build" for the lines after it. */
static struct error *read_mappings(struct gperftools_reader *reader)
{
    struct string_pool *strings = &reader->input->profile->strings;
    TRY(source_read_all(reader->input->source, LIMIT_TEXT_BYTES, &reader->bytes));
    struct lines lines = lines_over(&reader->bytes);
    const char *build = "$build";
    for (const char *line, *unended = lines_unended_part(&lines);
         (line = lines_next(&lines)) && line < unended;) {
        struct listed_mapping mapping = {0};
        if (text_starts_with(line, "build=") && strlen(line) < 4 * KIB)
            build = line + strlen("build=");
        if (!maps_line_parse(line, &mapping.place, &mapping.path) ||
            !(mapping.place.protection & PROTECTION_EXECUTE) ||
            mapping.place.start >= mapping.place.end)
            continue;
        const bool uses_build = text_starts_with(mapping.path, "$build");
        AUTO_FREE char *path = xasprintf("%s%s", uses_build ? build : "",
                                         mapping.path + (uses_build ? strlen("$build") : 0));
        mapping.path = pool_text(strings, pool_intern(strings, path));
        vec_push(&reader->mappings, mapping);
        TRY(foreign_check_size(reader->input));
    }
    vec_sort(&reader->mappings, compare_starts);
    return NULL;
}

/* The format has no build IDs, but its inodes can show a file here to be the one that ran. */
static struct elf_file *open_if_local(const struct foreign_input *input,
                                      const struct listed_mapping *listed)
{
    struct stat status;
    const bool is_dated = stat(source_name(input->source), &status) == 0 && S_ISREG(status.st_mode);
    AUTO_CLOSE int fd =
        is_dated ? local_file_open(listed->path, &listed->place.identity, file_modified(&status))
                 : -1;
    struct elf_file *file = NULL;
    if (fd >= 0)
        error_destroy(elf_file_open_fd(fd, listed->path, &file));
    return file;
}

static mapping_id use_mapping(struct foreign_input *input, struct listed_mapping *listed)
{
    if (listed->id)
        return listed->id;
    AUTO(elf_file_close) struct elf_file *file = open_if_local(input, listed);
    const struct binary_id id = file ? binary_id_of_file(file) : (struct binary_id){0};
    const struct pprof_mapping mapping = {
        listed->place.start, listed->place.end, listed->place.file_offset,
        profile_string(input->profile, listed->path), profile_string(input->profile, id.gnu)};
    if (id.fallback)
        profile_set_fallback_id(input->profile, &mapping, id.fallback);
    return listed->id = profile_add_mapping(input->profile, mapping);
}

static int compare_to_mapping(const void *key, const void *item)
{
    const uint64_t address = *(const uint64_t *)key;
    const struct memory_mapping *place = &((const struct listed_mapping *)item)->place;
    return address < place->start ? -1 : address >= place->end;
}

static void place_locations(struct gperftools_reader *reader)
{
    if (!reader->mappings.count)
        return;
    /* pprof takes the first mapping for the program, which is the lowest. */
    use_mapping(reader->input, reader->mappings.items);
    vec_each (location, &reader->input->profile->locations) {
        struct listed_mapping *listed =
            bsearch(&location->address, reader->mappings.items, reader->mappings.count,
                    sizeof *listed, compare_to_mapping);
        location->mapping = listed ? use_mapping(reader->input, listed) : 0;
    }
}

struct error *gperftools_read(struct foreign_input *input)
{
    SCOPED(gperftools_reader_deinit) struct gperftools_reader reader = {input};
    struct profile *profile = input->profile;
    struct cursor header;
    TRY(source_peek(input->source, &header));
    profile->period = (int64_t)read_header(header, &reader.form) * NANOS_PER_MICRO;
    TRY(read_words(&reader, HEADER_WORDS, &header));
    foreign_add_type(input, "samples", "count");
    foreign_add_type(input, "cpu", "nanoseconds");
    profile->period_type = profile->sample_types.items[1];

    bool has_ended = false;
    TRY(read_samples(&reader, &has_ended));
    TRY(read_mappings(&reader));
    place_locations(&reader);
    if (!has_ended || source_was_cut(input->source))
        foreign_warn_of_cut(input);
    if (!reader.mappings.count)
        observer_tell(
            input->options->replay.observer, NOTICE_WARNING,
            "%s lists no mappings, which are written when the program exits or calls ProfilerStop",
            source_name(input->source));
    return NULL;
}
