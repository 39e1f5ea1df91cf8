#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/profile/decode.h"
#include "lib/profile/encode.h"
#include "tests/support/support.h"

/* Every length of varint is as likely, and so is each sign. */
static uint64_t any_number(uint64_t *state)
{
    const uint64_t high = random_below(state, UINT64_C(1) << 32);
    const uint64_t bits = high << 32 | random_below(state, UINT64_C(1) << 32);
    const uint64_t number = bits >> random_below(state, 64);
    return random_below(state, 2) ? number : ~number;
}

static string_id any_string(struct profile *profile, uint64_t *state)
{
    static const char *const pieces[] = {"a", "b", " ", "\n", "é", "::operator<<(std::ostream&)"};
    AUTO_VEC byte_buffer text = {0};
    for (uint64_t left = random_below(state, random_below(state, 8) ? 4 : 40); left; left--)
        buffer_print(&text, pieces[random_below(state, COUNT_OF(pieces))]);
    return profile_string(profile, buffer_text(&text));
}

/* Draws are separate statements, since C leaves the order within an initializer open. */
static void add_header(struct profile *profile, uint64_t *state)
{
    for (uint64_t left = 1 + random_below(state, 4); left; left--) {
        const string_id type = any_string(profile, state);
        vec_push(&profile->sample_types, (struct value_type){type, any_string(profile, state)});
    }
    for (uint64_t left = random_below(state, 3); left; left--)
        vec_push(&profile->comments, any_string(profile, state));
    profile->period_type.type = any_string(profile, state);
    profile->period_type.unit = any_string(profile, state);
    profile->period = any_number(state);
    profile->time_nanos = any_number(state);
    profile->duration_nanos = any_number(state);
    profile->default_sample_type = any_string(profile, state);
    profile->drop_frames = any_string(profile, state);
    profile->keep_frames = any_string(profile, state);
    profile->doc_url = any_string(profile, state);
}

static void add_mapping(struct profile *profile, uint64_t *state)
{
    const uint64_t flags = random_below(state, 16);
    struct pprof_mapping mapping = {.has_functions = flags & 1,
                                    .has_filenames = flags & 2,
                                    .has_line_numbers = flags & 4,
                                    .has_inline_frames = flags & 8};
    mapping.start = any_number(state);
    mapping.limit = any_number(state);
    mapping.file_offset = any_number(state);
    mapping.file = any_string(profile, state);
    mapping.build_id = any_string(profile, state);
    profile_add_mapping(profile, mapping);
}

static void add_location(struct profile *profile, uint64_t *state)
{
    struct pprof_line lines[12];
    const size_t count = random_below(state, COUNT_OF(lines));
    for (size_t i = 0; i < count; i++) {
        struct pprof_function function = {.name = any_string(profile, state)};
        function.system_name = any_string(profile, state);
        function.file = any_string(profile, state);
        function.start_line = any_number(state);
        lines[i].function = profile_intern_function(profile, function);
        lines[i].line = any_number(state);
        lines[i].column = any_number(state);
    }
    const mapping_id mapping = random_below(state, profile->mappings.count + 1);
    struct pprof_location *location =
        profile_location(profile, profile_add_location(profile, mapping, any_number(state)));
    location->is_folded = random_below(state, 2);
    profile_set_lines(profile, location, lines, count);
}

static label_set_id any_labels(struct profile *profile, uint64_t *state)
{
    if (random_below(state, 4))
        return random_below(state, profile->label_sets.count + 1);
    struct pprof_label labels[4] = {0};
    const size_t count = random_below(state, COUNT_OF(labels) + 1);
    for (size_t i = 0; i < count; i++) {
        labels[i].key = any_string(profile, state);
        labels[i].text = any_string(profile, state);
        labels[i].number = labels[i].text ? 0 : any_number(state);
        labels[i].unit = labels[i].text ? 0 : any_string(profile, state);
    }
    return profile_intern_labels(profile, labels, count);
}

static void add_sample(struct profile *profile, uint64_t *state)
{
    location_id stack[150];
    const size_t depth = profile->locations.count ? random_below(state, COUNT_OF(stack)) : 0;
    for (size_t i = 0; i < depth; i++)
        stack[i] = 1 + random_below(state, profile->locations.count);
    int64_t *values = profile_add_sample(profile, stack, depth, any_labels(profile, state));
    for (size_t i = 0; i < profile->sample_types.count; i++)
        values[i] = any_number(state);
}

static struct profile *random_profile(uint64_t seed, size_t sample_count)
{
    struct profile *profile = profile_create();
    add_header(profile, &seed);
    for (uint64_t left = random_below(&seed, 5); left; left--)
        add_mapping(profile, &seed);
    for (uint64_t left = random_below(&seed, 200); left; left--)
        add_location(profile, &seed);
    for (size_t i = 0; i < sample_count; i++)
        add_sample(profile, &seed);
    return profile;
}

/* A profile's contents, free of the numbers of strings and label sets, which may change. */
struct contents {
    const struct profile *profile;
    byte_buffer text;
};

static void put_numbers(struct contents *contents, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_printf(&contents->text, "%" PRIx64 " ", numbers[i]);
}

static void put_strings(struct contents *contents, const uint64_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_printf(&contents->text, "'%s' ", profile_text(contents->profile, ids[i]));
}

#define PUT(kind, contents, ...)                                                                   \
    put_##kind(contents, (uint64_t[]){__VA_ARGS__},                                                \
               sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

static void put_header(struct contents *out, const struct profile *profile)
{
    PUT(numbers, out, profile->period, profile->time_nanos, profile->duration_nanos,
        profile->sample_types.count, profile->mappings.count, profile->functions.count,
        profile->locations.count, profile->samples.count);
    PUT(strings, out, profile->period_type.type, profile->period_type.unit,
        profile->default_sample_type, profile->drop_frames, profile->keep_frames, profile->doc_url);
    vec_each (type, &profile->sample_types)
        PUT(strings, out, type->type, type->unit);
    vec_each (comment, &profile->comments)
        PUT(strings, out, *comment);
}

static void put_code(struct contents *out, const struct profile *profile)
{
    vec_each (mapping, &profile->mappings) {
        PUT(numbers, out, mapping->start, mapping->limit, mapping->file_offset,
            mapping->has_functions, mapping->has_filenames, mapping->has_line_numbers,
            mapping->has_inline_frames);
        PUT(strings, out, mapping->file, mapping->build_id);
    }
    vec_each (function, &profile->functions) {
        PUT(strings, out, function->name, function->system_name, function->file);
        PUT(numbers, out, function->start_line);
    }
    vec_each (at, &profile->locations) {
        PUT(numbers, out, at->address, at->mapping, at->is_folded, at->line_count);
        for (uint32_t i = 0; i < at->line_count; i++)
            PUT(numbers, out, at->lines[i].function, at->lines[i].line, at->lines[i].column);
    }
}

static void put_sample(struct contents *out, const struct pprof_sample *sample)
{
    const struct label_set set = profile_labels(out->profile, sample->labels);
    PUT(numbers, out, sample->depth, set.count);
    for (uint32_t i = 0; i < sample->depth; i++)
        PUT(numbers, out, sample->stack[i]);
    for (size_t i = 0; i < out->profile->sample_types.count; i++)
        PUT(numbers, out, profile_values(out->profile, sample)[i]);
    for (uint32_t i = 0; i < set.count; i++) {
        PUT(strings, out, set.labels[i].key, set.labels[i].text, set.labels[i].unit);
        PUT(numbers, out, set.labels[i].number);
    }
}

static byte_buffer contents_of(const struct profile *profile)
{
    struct contents contents = {profile};
    put_header(&contents, profile);
    put_code(&contents, profile);
    vec_each (sample, &profile->samples)
        put_sample(&contents, sample);
    return contents.text;
}

static byte_buffer encode(const struct profile *profile, unsigned jobs)
{
    char path[] = P_tmpdir "/perfport-test-XXXXXX";
    AUTO_CLOSE int fd = mkstemp(path);
    cr_assert_geq(fd, 0);
    AUTO(output_destroy) struct output *output = NULL;
    assert_ok(output_open(path, &output));
    assert_ok(profile_encode(profile, (struct memory_budget){0}, jobs, output));
    assert_ok(output_commit(output));
    byte_buffer bytes = {0};
    assert_ok(file_read_all(path, 1 << 30, &bytes));
    unlink(path);
    return bytes;
}

static struct error *decode(const uint8_t *bytes, size_t size, struct profile **profile)
{
    AUTO(source_destroy) struct source *source = NULL;
    TRY(source_open_memory("input", bytes, size, &source));
    return profile_decode(source, (struct memory_budget){0}, 2, profile);
}

static bool are_equal(const byte_buffer *a, const byte_buffer *b)
{
    return a->count == b->count && memcmp(a->items, b->items, a->count) == 0;
}

static void assert_round_trip(uint64_t seed, size_t sample_count)
{
    AUTO(profile_destroy) struct profile *written = random_profile(seed, sample_count);
    AUTO_VEC byte_buffer bytes = encode(written, 1);
    AUTO_VEC byte_buffer threaded_bytes = encode(written, 3);
    cr_assert(are_equal(&bytes, &threaded_bytes), "seed %" PRIu64 ": jobs change the bytes", seed);
    AUTO(profile_destroy) struct profile *decoded = NULL;
    assert_ok(decode(bytes.items, bytes.count, &decoded));
    AUTO_VEC byte_buffer expected = contents_of(written);
    AUTO_VEC byte_buffer found = contents_of(decoded);
    cr_assert(are_equal(&found, &expected), "seed %" PRIu64 ": the contents differ", seed);
}

Test(round_trip, every_field_survives)
{
    for (uint64_t seed = 0; seed < 100; seed++)
        assert_round_trip(seed, seed % 25 * 4);
}

/* This many samples take a dozen of the encoder's slices, and several of the decoder's windows. */
Test(round_trip, a_large_profile_survives)
{
    assert_round_trip(1, 25000);
}

Test(round_trip, a_profile_that_is_cut_anywhere_is_refused)
{
    AUTO(profile_destroy) struct profile *written = random_profile(2, 50);
    AUTO_VEC byte_buffer bytes = encode(written, 1);
    for (size_t lost = 1; lost < bytes.count; lost += lost < 32 ? 1 : 97) {
        AUTO(profile_destroy) struct profile *decoded = NULL;
        assert_fails_with(decode(bytes.items, bytes.count - lost, &decoded), "cut short");
    }
}
