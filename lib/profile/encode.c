/*
 * The profile is cut into slices, each encoded an element at a time and deflated on its own, so
 * that threads can share the work and the whole message never exists in memory.
 */
#include "lib/profile/encode.h"

#include "lib/base/gzip.h"
#include "lib/base/parallel.h"
#include "lib/base/text.h"
#include "lib/profile/footprint.h"
#include "lib/profile/hot_messages.h"
#include "lib/profile/strings.h"
#include "lib/profile/wire.h"

/* Big enough that restarting the compressor costs under 1% of the size. */
#define SLICE_COST 200000
#define SLICES_PER_JOB 32

#define RECENT_LABEL_SETS 64

struct encoded_labels {
    label_set_id id;
    byte_buffer bytes;
};

struct scratch {
    byte_buffer encoded;
    struct encoded_labels labels[RECENT_LABEL_SETS];
    struct arena arena; /* The element being encoded. */
};

struct section {
    size_t (*count)(const struct profile *profile);
    /* Roughly, the numbers in an element. */
    size_t (*cost)(const struct profile *profile, size_t index);
    void (*encode)(const struct profile *profile, size_t index, struct scratch *scratch);
    uint64_t (*footprint)(const struct profile *profile, size_t index);
};

struct slice {
    const struct section *section;
    size_t begin, end;
    uint64_t footprint; /* The decoder's, at the end of the slice. */
    struct gzip_piece piece;
};

typedef VEC(struct slice) slice_list;

struct batch {
    const struct profile *profile;
    struct slice *slices;
    struct scratch *scratches;
};

#define LONGEST_PREFIX 11

static size_t put_prefix(uint8_t *bytes, enum profile_field field, uint64_t length)
{
    size_t size = 0;
    bytes[size++] = (uint8_t)(field << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    for (; length >= 0x80; length >>= 7)
        bytes[size++] = (uint8_t)(length | 0x80);
    bytes[size++] = (uint8_t)length;
    return size;
}

/* Packs first and then moves into place, because asking for the size costs as much as packing. */
static void put_element(struct scratch *scratch, enum profile_field field,
                        const ProtobufCMessage *message, size_t most_numbers)
{
    byte_buffer *encoded = &scratch->encoded;
    vec_reserve(encoded, (most_numbers + 1) * LONGEST_PREFIX);
    uint8_t *start = encoded->items + encoded->count;
    const size_t size = protobuf_c_message_pack(message, start + LONGEST_PREFIX);
    const size_t prefix_size = put_prefix(start, field, size);
    memmove(start + prefix_size, start + LONGEST_PREFIX, size);
    encoded->count += prefix_size + size;
}

/* Bounds on the varints in a message, its own length among them. */
#define LABEL_NUMBERS 5
#define LINE_NUMBERS 4
#define VALUE_TYPE_NUMBERS 3
#define FIXED_NUMBERS 10

static size_t sample_count(const struct profile *profile)
{
    return profile->samples.count;
}

static size_t sample_cost(const struct profile *profile, size_t index)
{
    const struct pprof_sample *sample = &profile->samples.items[index];
    return FIXED_NUMBERS + sample->depth + profile->sample_types.count +
           (size_t)LABEL_NUMBERS * profile_labels(profile, sample->labels).count;
}

static Pprof__Label **wire_labels(struct label_set set, struct arena *arena)
{
    Pprof__Label **pointers = arena_alloc(arena, set.count * sizeof(Pprof__Label *));
    Pprof__Label *labels = arena_alloc(arena, set.count * sizeof *labels);
    for (uint32_t i = 0; i < set.count; i++) {
        labels[i] = (Pprof__Label)PPROF__LABEL__INIT;
        labels[i].key = set.labels[i].key;
        labels[i].str = set.labels[i].text;
        labels[i].num = set.labels[i].number;
        labels[i].num_unit = set.labels[i].unit;
        pointers[i] = &labels[i];
    }
    return pointers;
}

/* Labels are a third of the work of packing a sample, and neighbours mostly share theirs. */
static byte_buffer packed_labels(const struct profile *profile, label_set_id id,
                                 struct scratch *scratch)
{
    struct encoded_labels *recent = &scratch->labels[id % RECENT_LABEL_SETS];
    if (recent->id == id)
        return recent->bytes;
    const struct label_set labels = profile_labels(profile, id);
    arena_reset(&scratch->arena);
    Pprof__Sample wire = PPROF__SAMPLE__INIT;
    wire.n_label = labels.count;
    wire.label = wire_labels(labels, &scratch->arena);
    recent->id = id;
    recent->bytes.count = 0;
    vec_reserve(&recent->bytes, (size_t)labels.count * LABEL_NUMBERS * LONGEST_PREFIX);
    recent->bytes.count = pprof__sample__pack(&wire, recent->bytes.items);
    return recent->bytes;
}

static void encode_sample(const struct profile *profile, size_t index, struct scratch *scratch)
{
    const struct pprof_sample *sample = &profile->samples.items[index];
    hot_write_sample(&scratch->encoded, sample, profile_values(profile, sample),
                     profile->sample_types.count, packed_labels(profile, sample->labels, scratch));
}

static size_t fixed_cost(const struct profile *profile, size_t index)
{
    (void)profile;
    (void)index;
    return FIXED_NUMBERS;
}

static size_t mapping_count(const struct profile *profile)
{
    return profile->mappings.count;
}

static void encode_mapping(const struct profile *profile, size_t index, struct scratch *scratch)
{
    const struct pprof_mapping *mapping = &profile->mappings.items[index];
    Pprof__Mapping wire = PPROF__MAPPING__INIT;
    wire.id = index + 1;
    wire.memory_start = mapping->start;
    wire.memory_limit = mapping->limit;
    wire.file_offset = mapping->file_offset;
    wire.filename = mapping->file;
    wire.build_id = mapping->build_id;
    wire.has_functions = mapping->has_functions;
    wire.has_filenames = mapping->has_filenames;
    wire.has_line_numbers = mapping->has_line_numbers;
    wire.has_inline_frames = mapping->has_inline_frames;
    put_element(scratch, FIELD_MAPPING, &wire.base, FIXED_NUMBERS);
}

static size_t location_count(const struct profile *profile)
{
    return profile->locations.count;
}

static size_t location_cost(const struct profile *profile, size_t index)
{
    return FIXED_NUMBERS + (size_t)LINE_NUMBERS * profile->locations.items[index].line_count;
}

static void encode_location(const struct profile *profile, size_t index, struct scratch *scratch)
{
    hot_write_location(&scratch->encoded, &profile->locations.items[index], (location_id)index + 1);
}

static size_t function_count(const struct profile *profile)
{
    return profile->functions.count;
}

static void encode_function(const struct profile *profile, size_t index, struct scratch *scratch)
{
    const struct pprof_function *function = &profile->functions.items[index];
    Pprof__Function wire = PPROF__FUNCTION__INIT;
    wire.id = index + 1;
    wire.name = function->name;
    wire.system_name = function->system_name;
    wire.filename = function->file;
    wire.start_line = function->start_line;
    put_element(scratch, FIELD_FUNCTION, &wire.base, FIXED_NUMBERS);
}

static size_t string_count(const struct profile *profile)
{
    return pool_count(&profile->strings);
}

static size_t string_cost(const struct profile *profile, size_t index)
{
    return 1 + pool_length(&profile->strings, (string_id)index) / 2;
}

static size_t string_size(const struct profile *profile, size_t index)
{
    return wire_string_length(profile_text(profile, (string_id)index),
                              pool_length(&profile->strings, (string_id)index));
}

static void encode_string(const struct profile *profile, size_t index, struct scratch *scratch)
{
    const size_t length = pool_length(&profile->strings, (string_id)index);
    const char *text = profile_text(profile, (string_id)index);
    uint8_t prefix[LONGEST_PREFIX];
    buffer_append(&scratch->encoded, prefix,
                  put_prefix(prefix, FIELD_STRING_TABLE, string_size(profile, index)));
    wire_string_append(&scratch->encoded, text, length);
}

static size_t only_one(const struct profile *profile)
{
    (void)profile;
    return 1;
}

static size_t head_cost(const struct profile *profile, size_t index)
{
    (void)index;
    return (size_t)2 * FIXED_NUMBERS + VALUE_TYPE_NUMBERS * profile->sample_types.count +
           profile->comments.count;
}

static Pprof__ValueType *wire_value_type(struct value_type type, struct arena *arena)
{
    Pprof__ValueType wire = PPROF__VALUE_TYPE__INIT;
    wire.type = type.type;
    wire.unit = type.unit;
    return arena_copy(arena, &wire, sizeof wire);
}

/* Every field that the other sections leave out. */
static void encode_head(const struct profile *profile, size_t index, struct scratch *scratch)
{
    (void)index;
    struct arena *arena = &scratch->arena;
    Pprof__Profile wire = PPROF__PROFILE__INIT;
    wire.sample_type = arena_alloc(arena, profile->sample_types.count * sizeof(Pprof__ValueType *));
    vec_each (type, &profile->sample_types)
        wire.sample_type[wire.n_sample_type++] = wire_value_type(*type, arena);
    wire.comment = arena_alloc(arena, profile->comments.count * sizeof *wire.comment);
    vec_each (comment, &profile->comments)
        wire.comment[wire.n_comment++] = *comment;
    if (profile->period_type.type || profile->period_type.unit)
        wire.period_type = wire_value_type(profile->period_type, arena);
    wire.period = profile->period;
    wire.time_nanos = profile->time_nanos;
    wire.duration_nanos = profile->duration_nanos;
    wire.drop_frames = profile->drop_frames;
    wire.keep_frames = profile->keep_frames;
    wire.default_sample_type = profile->default_sample_type;
    wire.doc_url = profile->doc_url;
    byte_buffer *encoded = &scratch->encoded;
    vec_reserve(encoded, pprof__profile__get_packed_size(&wire));
    encoded->count += pprof__profile__pack(&wire, encoded->items + encoded->count);
}

static uint64_t no_footprint(const struct profile *profile, size_t index)
{
    (void)profile;
    (void)index;
    return 0;
}

static uint64_t fixed_footprint(const struct profile *profile, size_t index)
{
    (void)profile;
    (void)index;
    return FOOTPRINT_NUMBERED;
}

static uint64_t sample_footprint(const struct profile *profile, size_t index)
{
    return footprint_of_sample(profile->samples.items[index].depth, profile->sample_types.count);
}

static uint64_t location_footprint(const struct profile *profile, size_t index)
{
    return footprint_of_location(profile->locations.items[index].line_count);
}

static uint64_t string_footprint(const struct profile *profile, size_t index)
{
    return footprint_of_string(string_size(profile, index));
}

static const struct section sections[] = {
    {only_one, head_cost, encode_head, no_footprint},
    {sample_count, sample_cost, encode_sample, sample_footprint},
    {mapping_count, fixed_cost, encode_mapping, fixed_footprint},
    {location_count, location_cost, encode_location, location_footprint},
    {function_count, fixed_cost, encode_function, fixed_footprint},
    {string_count, string_cost, encode_string, string_footprint},
};

/* The slices so far, and what the decoder will have stored once it has read them. */
struct plan {
    slice_list slices;
    uint64_t footprint;
    label_set_id counted_labels;
};

static void plan_deinit(struct plan *plan)
{
    vec_each (slice, &plan->slices)
        vec_free(&slice->piece.deflated);
    vec_free(&plan->slices);
}

/* A set is stored once. Counting all up to the highest in use errs on the safe side. */
static void count_labels(const struct profile *profile, label_set_id id, struct plan *plan)
{
    while (plan->counted_labels < id)
        plan->footprint +=
            footprint_of_labels(profile_labels(profile, ++plan->counted_labels).count);
}

/* Up to that many numbers fit in a field, and unpack within the decoder's scratch space. */
static bool fits_field(const struct profile *profile, const struct section *section, size_t index,
                       size_t cost)
{
    if (section->encode == encode_string)
        return string_size(profile, index) <= LIMIT_PROFILE_FIELD_BYTES;
    return cost <= LIMIT_PROFILE_FIELD_BYTES / LONGEST_PREFIX;
}

static struct error *cut_slices(const struct profile *profile, const struct section *section,
                                struct plan *plan)
{
    const size_t count = section->count(profile);
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        for (size_t total = 0; end < count && total < SLICE_COST; end++) {
            const size_t cost = section->cost(profile, end);
            if (!fits_field(profile, section, end, cost))
                return error_new(ERROR_LIMIT, "a field could be over %s",
                                 text_size(LIMIT_PROFILE_FIELD_BYTES).text);
            total += cost;
            plan->footprint += section->footprint(profile, end);
            if (section->encode == encode_sample)
                count_labels(profile, profile->samples.items[end].labels, plan);
        }
        vec_push(&plan->slices, (struct slice){section, begin, end, plan->footprint});
    }
    return NULL;
}

static void encode_slice(void *context, size_t index, unsigned worker)
{
    const struct batch *batch = context;
    struct slice *slice = &batch->slices[index];
    /* A local copy, so that neighbouring workers do not write to one cache line. */
    struct scratch scratch = batch->scratches[worker];
    scratch.encoded.count = 0;
    for (size_t i = slice->begin; i < slice->end; i++)
        slice->section->encode(batch->profile, i, &scratch);
    slice->piece = gzip_piece_create(scratch.encoded.items, scratch.encoded.count);
    batch->scratches[worker] = scratch;
}

/* The decoder has read at least the earlier slices' bytes by the time that it stores a slice. */
static struct error *write_slices(struct batch batch, size_t slice_count,
                                  struct memory_budget budget, unsigned jobs, struct output *output)
{
    struct gzip_writer gzip = gzip_begin(output);
    uint64_t stored_bytes = 0;
    while (slice_count) {
        const size_t count = MIN_OF((size_t)jobs * SLICES_PER_JOB, slice_count);
        parallel_for(jobs, count, encode_slice, &batch);
        for (struct slice *slice = batch.slices; slice < batch.slices + count; slice++) {
            TRY(footprint_check(budget, slice->footprint, stored_bytes));
            stored_bytes += slice->piece.deflated.count;
            gzip_append(&gzip, &slice->piece);
        }
        batch.slices += count;
        slice_count -= count;
    }
    gzip_end(&gzip);
    return NULL;
}

static void scratch_deinit(struct scratch *scratch)
{
    vec_free(&scratch->encoded);
    for (size_t i = 0; i < RECENT_LABEL_SETS; i++)
        vec_free(&scratch->labels[i].bytes);
    arena_deinit(&scratch->arena);
}

static struct error *encode(const struct profile *profile, struct memory_budget budget,
                            unsigned jobs, struct output *output)
{
    if (profile->sample_types.count > LIMIT_SAMPLE_TYPES)
        return error_new(ERROR_LIMIT, "it has over %d sample types", LIMIT_SAMPLE_TYPES);
    SCOPED(plan_deinit) struct plan plan = {0};
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        TRY(cut_slices(profile, &sections[i], &plan));
    jobs = plan.slices.count > COUNT_OF(sections) ? MAX_OF(jobs, 1) : 1;
    AUTO_FREE struct scratch *scratches = xcalloc(jobs, sizeof *scratches);
    struct error *error = write_slices((struct batch){profile, plan.slices.items, scratches},
                                       plan.slices.count, budget, jobs, output);
    for (unsigned i = 0; i < jobs; i++)
        scratch_deinit(&scratches[i]);
    return error;
}

struct error *profile_encode(const struct profile *profile, struct memory_budget budget,
                             unsigned jobs, struct output *output)
{
    return error_prefix(encode(profile, budget, jobs, output),
                        "will not write a profile that could not be read again");
}
