/*
 * Elements are unpacked one at a time and stored with the file's own numbers, since they may refer
 * forward. link.c then checks and replaces those numbers.
 */
#include "lib/profile/decode.h"

#include "lib/base/limits.h"
#include "lib/base/read_ahead.h"
#include "lib/base/text.h"
#include "lib/profile/footprint.h"
#include "lib/profile/hot_messages.h"
#include "lib/profile/link.h"
#include "lib/profile/strings.h"
#include "lib/profile/wire.h"

#define SCRATCH_BYTES (8 * LIMIT_PROFILE_FIELD_BYTES)
#define LONGEST_FIELD_PREFIX 20
#define HIGHEST_KNOWN_FIELD 15

struct field {
    uint64_t number;
    struct cursor payload; /* Empty unless `is_delimited`. */
    bool is_delimited;
};

/* Labels as a recent sample had them packed. Neighbours mostly share theirs. */
#define RECENT_LABEL_SETS 1024
struct packed_labels {
    label_set_id id;
    uint8_t size, bytes[123];
};

struct decoder {
    struct read_ahead input;
    byte_buffer window;
    struct cursor unread;
    bool at_end;

    struct profile *profile;
    struct file_numbers numbers;
    byte_buffer head; /* The fields that are not elements, joined. */
    size_t values_per_sample;
    struct arena scratch;
    struct hot_reader hot;
    struct packed_labels *recent_labels;
    bool is_too_large;
    struct memory_budget budget;
    uint64_t footprint; /* Of the elements whose size varies. */
};

static void decoder_deinit(struct decoder *decoder)
{
    read_ahead_deinit(&decoder->input);
    hot_reader_deinit(&decoder->hot);
    free(decoder->recent_labels);
    vec_free(&decoder->window);
    vec_free(&decoder->head);
    file_numbers_deinit(&decoder->numbers);
    arena_deinit(&decoder->scratch);
    profile_destroy(decoder->profile);
}

static struct error *damaged(const char *how)
{
    return error_new(ERROR_INPUT, "%s", how);
}

/* Steps over a field's tag and number or length, and gives the size of what follows. */
static inline bool read_field_prefix(struct cursor *cursor, struct field *field, uint64_t *size)
{
    const uint64_t tag = cursor_varint(cursor);
    *field = (struct field){.number = tag >> 3};
    *size = 0;
    switch (tag & 7) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        cursor_varint(cursor);
        break;
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        *size = sizeof(uint64_t);
        break;
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        *size = sizeof(uint32_t);
        break;
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        *size = cursor_varint(cursor);
        field->is_delimited = true;
        break;
    default:
        return false;
    }
    return field->number != 0;
}

static bool has_known_shape(const struct field *field, uint64_t size)
{
    const ProtobufCFieldDescriptor *known = protobuf_c_message_descriptor_get_field(
        &pprof__profile__descriptor, (unsigned)MIN_OF(field->number, UINT16_MAX));
    if (!known)
        return false;
    if (known->type != PROTOBUF_C_TYPE_INT64)
        return field->is_delimited;
    return field->is_delimited ? known->label == PROTOBUF_C_LABEL_REPEATED : size == 0;
}

bool profile_starts_plausibly(struct cursor start)
{
    /* Text often passes for one field, and hardly ever for three. */
    for (int i = 0; i < 3 && (i == 0 || start.left); i++) {
        struct field field;
        uint64_t size;
        const bool is_field = read_field_prefix(&start, &field, &size);
        if (start.overrun)
            return i > 0;
        if (!is_field || !has_known_shape(&field, size))
            return false;
        cursor_skip(&start, size);
    }
    return true;
}

static struct error *refill_window(struct decoder *decoder, size_t wanted)
{
    byte_buffer *window = &decoder->window;
    if (decoder->unread.left)
        memmove(window->items, decoder->unread.next, decoder->unread.left);
    window->count = decoder->unread.left;
    while (window->count < wanted && !decoder->at_end)
        TRY(read_ahead_take(&decoder->input, window, &decoder->at_end));
    decoder->unread = cursor_over(window->items, window->count, false);
    return NULL;
}

static inline struct error *fill_window(struct decoder *decoder, size_t wanted)
{
    return decoder->unread.left >= wanted || decoder->at_end ? NULL
                                                             : refill_window(decoder, wanted);
}

static void *allocate_scratch(void *context, size_t size)
{
    struct decoder *decoder = context;
    /* An empty message takes two bytes in the file, and dozens once unpacked. */
    decoder->is_too_large |= size > SCRATCH_BYTES || decoder->scratch.total_bytes > SCRATCH_BYTES;
    return decoder->is_too_large ? NULL : arena_alloc(&decoder->scratch, size);
}

static void keep_scratch(void *context, void *allocation)
{
    (void)context;
    (void)allocation;
}

/* The message lasts until the next call. */
static void *unpack(struct decoder *decoder, const ProtobufCMessageDescriptor *descriptor,
                    struct cursor bytes)
{
    ProtobufCAllocator allocator = {allocate_scratch, keep_scratch, decoder};
    arena_reset(&decoder->scratch);
    return protobuf_c_message_unpack(descriptor, &allocator, bytes.left, bytes.next);
}

/* Out of range becomes a number that link.c refuses. */
static string_id file_string(int64_t index)
{
    return index < 0 || index > UINT32_MAX ? UINT32_MAX : (string_id)index;
}

static label_set_id store_labels(struct decoder *decoder, const Pprof__Sample *wire)
{
    struct pprof_label *labels = arena_alloc(&decoder->scratch, wire->n_label * sizeof *labels);
    for (size_t i = 0; i < wire->n_label; i++) {
        const Pprof__Label *label = wire->label[i];
        labels[i] = (struct pprof_label){file_string(label->key), file_string(label->str),
                                         file_string(label->num_unit), label->num};
    }
    const size_t known = decoder->profile->label_sets.count;
    const label_set_id id = profile_intern_labels(decoder->profile, labels, wire->n_label);
    decoder->footprint += id > known ? footprint_of_labels(wire->n_label) : 0;
    return id;
}

static struct error *add_sample(struct decoder *decoder, struct pprof_sample sample,
                                const int64_t *values, size_t value_count)
{
    struct profile *profile = decoder->profile;
    if (profile->samples.count && value_count != decoder->values_per_sample)
        return damaged("its samples have different numbers of values");
    decoder->values_per_sample = value_count;
    decoder->footprint += footprint_of_sample(sample.depth, value_count);
    vec_push(&profile->samples, sample);
    vec_append(&profile->values, values, value_count);
    return NULL;
}

/* False if the rest of a sample holds anything but labels. */
static bool find_labels(struct decoder *decoder, struct cursor rest, label_set_id *id)
{
    struct packed_labels *recent =
        &decoder->recent_labels[hash_bytes(rest.next, rest.left, 0) % RECENT_LABEL_SETS];
    *id = rest.left ? recent->id : 0;
    if (!rest.left ||
        (recent->size == rest.left && memcmp(recent->bytes, rest.next, rest.left) == 0))
        return true;
    const Pprof__Sample *wire = unpack(decoder, &pprof__sample__descriptor, rest);
    if (!wire || wire->n_location_id || wire->n_value)
        return false;
    *id = store_labels(decoder, wire);
    if (rest.left <= sizeof recent->bytes) {
        *recent = (struct packed_labels){*id, (uint8_t)rest.left};
        memcpy(recent->bytes, rest.next, rest.left);
    }
    return true;
}

static struct error *store_sample(struct decoder *decoder, struct cursor bytes)
{
    struct arena *arena = &decoder->profile->arena;
    const struct hot_reader *hot = &decoder->hot;
    struct pprof_sample sample;
    struct cursor rest = bytes;
    if (hot_read_sample(&decoder->hot, &rest) && find_labels(decoder, rest, &sample.labels)) {
        sample.depth = (uint32_t)hot->stack.count;
        sample.stack = arena_copy(arena, hot->stack.items, sample.depth * sizeof *sample.stack);
        return add_sample(decoder, sample, hot->values.items, hot->values.count);
    }
    const Pprof__Sample *wire = unpack(decoder, &pprof__sample__descriptor, bytes);
    if (!wire)
        return damaged("a sample cannot be read");
    sample = (struct pprof_sample){arena_alloc(arena, wire->n_location_id * sizeof *sample.stack),
                                   (uint32_t)wire->n_location_id, store_labels(decoder, wire)};
    for (size_t i = 0; i < wire->n_location_id; i++)
        sample.stack[i] = file_numbers_narrow(&decoder->numbers, wire->location_id[i]);
    return add_sample(decoder, sample, wire->value, wire->n_value);
}

static struct error *store_mapping(struct decoder *decoder, const Pprof__Mapping *wire)
{
    if (!wire)
        return damaged("a mapping cannot be read");
    vec_push(&decoder->numbers.mappings, file_numbers_narrow(&decoder->numbers, wire->id));
    profile_add_mapping(decoder->profile,
                        (struct pprof_mapping){wire->memory_start, wire->memory_limit,
                                               wire->file_offset, file_string(wire->filename),
                                               file_string(wire->build_id), wire->has_functions,
                                               wire->has_filenames, wire->has_line_numbers,
                                               wire->has_inline_frames});
    return NULL;
}

static struct error *store_location(struct decoder *decoder, struct cursor bytes)
{
    const Pprof__Location *wire = hot_read_location(&decoder->hot, bytes);
    wire = wire ? wire : unpack(decoder, &pprof__location__descriptor, bytes);
    if (!wire)
        return damaged("a location cannot be read");
    decoder->footprint += footprint_of_location(wire->n_line);
    struct file_numbers *numbers = &decoder->numbers;
    struct pprof_line *lines = arena_alloc(&decoder->profile->arena, wire->n_line * sizeof *lines);
    for (size_t i = 0; i < wire->n_line; i++)
        lines[i] = (struct pprof_line){file_numbers_narrow(numbers, wire->line[i]->function_id),
                                       wire->line[i]->line, wire->line[i]->column};
    vec_push(&numbers->locations, file_numbers_narrow(numbers, wire->id));
    vec_push(&decoder->profile->locations,
             (struct pprof_location){wire->address, lines, (uint32_t)wire->n_line,
                                     file_numbers_narrow(numbers, wire->mapping_id),
                                     wire->is_folded});
    return NULL;
}

static struct error *store_function(struct decoder *decoder, const Pprof__Function *wire)
{
    if (!wire)
        return damaged("a function cannot be read");
    vec_push(&decoder->numbers.functions, file_numbers_narrow(&decoder->numbers, wire->id));
    vec_push(&decoder->profile->functions,
             (struct pprof_function){file_string(wire->name), file_string(wire->system_name),
                                     file_string(wire->filename), wire->start_line});
    return NULL;
}

static struct error *store_field(struct decoder *decoder, const struct field *field,
                                 struct cursor whole)
{
    const struct cursor bytes = field->payload;
    switch (field->is_delimited ? field->number : 0) {
    case FIELD_SAMPLE:
        return store_sample(decoder, bytes);
    case FIELD_MAPPING:
        return store_mapping(decoder, unpack(decoder, &pprof__mapping__descriptor, bytes));
    case FIELD_LOCATION:
        return store_location(decoder, bytes);
    case FIELD_FUNCTION:
        return store_function(decoder, unpack(decoder, &pprof__function__descriptor, bytes));
    case FIELD_STRING_TABLE:
        decoder->footprint += footprint_of_string(bytes.left);
        vec_push(
            &decoder->numbers.strings,
            wire_string_intern(&decoder->profile->strings, (const char *)bytes.next, bytes.left));
        return NULL;
    default:
        if (field->number <= HIGHEST_KNOWN_FIELD)
            buffer_append(&decoder->head, whole.next, whole.left);
        return NULL;
    }
}

static struct error *read_field(struct decoder *decoder)
{
    struct cursor ahead = decoder->unread;
    struct field field;
    uint64_t size;
    if (!read_field_prefix(&ahead, &field, &size) && !ahead.overrun)
        return damaged("a field cannot be read");
    if (size > LIMIT_PROFILE_FIELD_BYTES || decoder->head.count > LIMIT_PROFILE_FIELD_BYTES)
        return error_new(ERROR_LIMIT, "a field is over %s",
                         text_size(LIMIT_PROFILE_FIELD_BYTES).text);
    const size_t prefix_size = decoder->unread.left - ahead.left;
    TRY(fill_window(decoder, prefix_size + (size_t)size));
    const struct cursor whole = cursor_take(&decoder->unread, prefix_size + size);
    if (ahead.overrun || whole.overrun)
        return damaged("it is cut short");
    field.payload = cursor_at(whole, prefix_size);
    return store_field(decoder, &field, whole);
}

static struct value_type file_value_type(const Pprof__ValueType *wire)
{
    return wire ? (struct value_type){file_string(wire->type), file_string(wire->unit)}
                : (struct value_type){0};
}

static struct error *store_head(struct decoder *decoder)
{
    const Pprof__Profile *wire =
        unpack(decoder, &pprof__profile__descriptor,
               cursor_over(decoder->head.items, decoder->head.count, false));
    if (!wire)
        return damaged("its header fields cannot be read");
    if (wire->n_sample_type > LIMIT_SAMPLE_TYPES)
        return error_new(ERROR_LIMIT, "it has over %d sample types", LIMIT_SAMPLE_TYPES);
    struct profile *profile = decoder->profile;
    if (profile->samples.count &&
        (!wire->n_sample_type || wire->n_sample_type != decoder->values_per_sample))
        return damaged("its samples do not have one value for each sample type");
    for (size_t i = 0; i < wire->n_sample_type; i++)
        vec_push(&profile->sample_types, file_value_type(wire->sample_type[i]));
    for (size_t i = 0; i < wire->n_comment; i++)
        vec_push(&profile->comments, file_string(wire->comment[i]));
    profile->period_type = file_value_type(wire->period_type);
    profile->period = wire->period;
    profile->time_nanos = wire->time_nanos;
    profile->duration_nanos = wire->duration_nanos;
    profile->drop_frames = file_string(wire->drop_frames);
    profile->keep_frames = file_string(wire->keep_frames);
    profile->default_sample_type = file_string(wire->default_sample_type);
    profile->doc_url = file_string(wire->doc_url);
    return NULL;
}

static struct error *check_memory(const struct decoder *decoder)
{
    const uint64_t numbered = decoder->profile->mappings.count + decoder->profile->functions.count +
                              decoder->numbers.wide.count;
    return footprint_check(decoder->budget, decoder->footprint + numbered * FOOTPRINT_NUMBERED,
                           decoder->input.stored_bytes);
}

/* An element that outgrew the scratch space fails to unpack, though it is not damaged. */
static struct error *with_true_cause(const struct decoder *decoder, struct error *error)
{
    if (!error || !decoder->is_too_large)
        return error;
    error_destroy(error);
    return error_new(ERROR_LIMIT, "a field unpacks to over %s", text_size(SCRATCH_BYTES).text);
}

static struct error *decode(struct decoder *decoder)
{
    for (;;) {
        TRY(fill_window(decoder, LONGEST_FIELD_PREFIX));
        if (!decoder->unread.left)
            break;
        TRY(read_field(decoder));
        TRY(check_memory(decoder));
    }
    if (source_was_cut(decoder->input.source))
        return damaged("it is cut short");
    TRY(store_head(decoder));
    return profile_link(decoder->profile, &decoder->numbers);
}

struct error *profile_decode(struct source *source, struct memory_budget budget, unsigned jobs,
                             struct profile **profile)
{
    SCOPED(decoder_deinit)
    struct decoder decoder = {{source, jobs > 1},
                              .profile = profile_create(),
                              .budget = budget,
                              .recent_labels =
                                  xcalloc(RECENT_LABEL_SETS, sizeof(struct packed_labels))};
    TRY(error_prefix(with_true_cause(&decoder, decode(&decoder)), "cannot read the profile %s",
                     source_name(source)));
    *profile = TAKE(decoder.profile);
    return NULL;
}
