#include "converter/pprof/locations.h"

#include "lib/profile/function_bounds.h"

#define HIGHEST_RANK 32
#define STACKS_RANKED 50000

/* Where a segment's frames go. Segments of equal files, such as two containers', share one. */
struct segment_placement {
    mapping_id mapping;
    uint64_t bias; /* From an offset to the profile's address. */
};

struct placed_mapping {
    const struct code_segment *segment; /* NULL for an interpreter's frames. */
    struct binary_id id;
    struct elf_file *code; /* NULL unless it can give its functions' bounds. */
    uint64_t shift;
    bounded_address_list addresses;
};

struct assembler {
    struct sample_stream *stream;
    struct profile *profile;
    struct segment_placement *placements; /* By segment. */
    VEC(struct placed_mapping) mappings;
    struct table mapping_index;
    struct map uses_of_start; /* By start_key(): how many mappings asked for it. */
    struct table location_index;
    struct map script_mappings;       /* From the address of its name. */
    struct map script_locations;      /* From that of its script_line. */
    VEC(const char *) location_names; /* The stream's, in which equal names have one address. */
};

static void assembler_deinit(struct assembler *assembler)
{
    free(assembler->placements);
    vec_each (placed, &assembler->mappings)
        vec_free(&placed->addresses);
    vec_free(&assembler->mappings);
    table_deinit(&assembler->mapping_index);
    map_deinit(&assembler->uses_of_start);
    map_deinit(&assembler->script_mappings);
    map_deinit(&assembler->script_locations);
    table_deinit(&assembler->location_index);
    vec_free(&assembler->location_names);
}

static uint64_t offset_for_pprof(const struct code_segment *segment)
{
    switch (segment->binary->kind) {
    case CODE_KERNEL:
        return segment->binary->kernel_anchor;
    case CODE_FILE:
    case CODE_KERNEL_MODULE:
    case CODE_VDSO:
        return segment->offset;
    default:
        return 0;
    }
}

/* Files with no ID are one only if they are the same inode. */
static bool is_same_mapping(const struct placed_mapping *a, const struct placed_mapping *b)
{
    const struct recorded_binary *x = a->segment->binary, *y = b->segment->binary;
    return x->path_id == y->path_id && a->segment->offset == b->segment->offset &&
           binary_id_is_same(a->id, b->id) && (binary_id_is_decisive(a->id) || x == y);
}

/* Two that share a key are only moved apart without need. */
static uint64_t start_key(string_id file, uint64_t start)
{
    return (uint64_t)hash_pair(file, start) << 32 | file;
}

/*
 * A fallback ID is tied to its mapping by path and start, so two builds that were loaded at one
 * fixed address from one path are moved apart.
 */
static uint64_t distinct_start(struct assembler *assembler, const struct pprof_mapping *wanted)
{
    for (uint64_t start = wanted->start;;) {
        const uint64_t key = start_key(wanted->file, start);
        const uintptr_t uses = (uintptr_t)map_get(&assembler->uses_of_start, key);
        map_put(&assembler->uses_of_start, key, (void *)(uses + 1));
        if (!uses)
            return start;
        start += (uint64_t)uses << 32;
    }
}

static void add_mapping(struct assembler *assembler, const struct placed_mapping *placed)
{
    struct profile *profile = assembler->profile;
    const struct code_segment *segment = placed->segment;
    struct pprof_mapping mapping = {.start = segment->offset + segment->first_bias,
                                    .file_offset = offset_for_pprof(segment),
                                    .file = profile_string(profile, segment->binary->path),
                                    .build_id = profile_string(profile, placed->id.gnu)};
    if (!mapping.build_id && segment->binary->kind == CODE_FILE)
        mapping.start = distinct_start(assembler, &mapping);
    mapping.limit = mapping.start;
    AUTO_FREE char *fallback = fallback_id_text(placed->id);
    if (fallback)
        profile_set_fallback_id(profile, &mapping, fallback);
    profile_add_mapping(profile, mapping);
    vec_push(&assembler->mappings, *placed);
}

static mapping_id intern_mapping(struct assembler *assembler, const struct placed_mapping *wanted)
{
    const uintptr_t identity = binary_id_is_decisive(wanted->id)
                                   ? (uintptr_t)wanted->id.gnu
                                   : (uintptr_t)wanted->segment->binary;
    const uint32_t hash =
        hash_pair(wanted->segment->offset ^ identity,
                  wanted->segment->binary->path_id ^ (uintptr_t)wanted->id.fallback << 16);
    table_each_match (index, &assembler->mapping_index, hash)
        if (is_same_mapping(&assembler->mappings.items[index], wanted))
            return index + 1;
    table_add(&assembler->mapping_index, hash, assembler->mappings.count);
    add_mapping(assembler, wanted);
    return (mapping_id)assembler->mappings.count;
}

static const struct segment_placement *place(struct assembler *assembler,
                                             const struct code_segment *segment)
{
    struct segment_placement *placement = &assembler->placements[segment->number - 1];
    if (placement->mapping)
        return placement;
    const struct placed_mapping wanted = {segment,
                                          sample_stream_binary_id(assembler->stream, segment)};
    placement->mapping = intern_mapping(assembler, &wanted);
    struct pprof_mapping *mapping = profile_mapping(assembler->profile, placement->mapping);
    const uint64_t size = MIN_OF(segment->end - segment->offset, UINT64_MAX - mapping->start);
    mapping->limit = MAX_OF(mapping->limit, mapping->start + size);
    placement->bias = mapping->start - segment->offset;
    return placement;
}

static location_id intern_location(struct assembler *assembler, mapping_id mapping,
                                   uint64_t address, struct text_span name)
{
    struct profile *profile = assembler->profile;
    const char *text = name.length ? name.text : NULL;
    const uint32_t hash = hash_pair(address ^ (uintptr_t)text, mapping);
    table_each_match (index, &assembler->location_index, hash) {
        const struct pprof_location *known = &profile->locations.items[index];
        if (known->address == address && known->mapping == mapping &&
            assembler->location_names.items[index] == text)
            return index + 1;
    }
    table_add(&assembler->location_index, hash, profile->locations.count);
    vec_push(&assembler->location_names, text);
    const location_id id = profile_add_location(profile, mapping, address);
    if (!text)
        return id;
    AUTO_FREE char *valid = text_to_utf8(text, name.length);
    profile_name_location(profile, profile_location(profile, id), valid);
    if (mapping)
        profile_mapping(profile, mapping)->has_functions = true;
    return id;
}

static mapping_id script_mapping(struct assembler *assembler, const char *name)
{
    struct profile *profile = assembler->profile;
    if (!map_get(&assembler->script_mappings, (uintptr_t)name)) {
        const struct pprof_mapping mapping = {.file = profile_string(profile, name),
                                              .has_functions = true,
                                              .has_filenames = true,
                                              .has_line_numbers = true};
        map_put(&assembler->script_mappings, (uintptr_t)name,
                (void *)(uintptr_t)profile_add_mapping(profile, mapping));
        vec_push(&assembler->mappings, (struct placed_mapping){0});
    }
    return (mapping_id)(uintptr_t)map_get(&assembler->script_mappings, (uintptr_t)name);
}

/* It has no system name, which pprof would take for C++ and cut "<module>" from. */
static location_id script_location(struct assembler *assembler, const struct script_line *script)
{
    struct profile *profile = assembler->profile;
    const void *known = map_get(&assembler->script_locations, (uintptr_t)script);
    if (known)
        return (location_id)(uintptr_t)known;
    struct pprof_function function = {profile_string(profile, script->name),
                                      .start_line = script->first_line};
    function.file = profile_string(profile, script->file);
    const struct pprof_line line = {profile_intern_function(profile, function), script->line};
    const location_id id =
        profile_add_location(profile, script_mapping(assembler, script->mapping), 0);
    profile_set_lines(profile, profile_location(profile, id), &line, 1);
    vec_push(&assembler->location_names, NULL);
    map_put(&assembler->script_locations, (uintptr_t)script, (void *)(uintptr_t)id);
    return id;
}

static location_id locate(struct assembler *assembler, frame_id id)
{
    static const struct segment_placement nowhere = {0};
    const struct frame_place frame = sample_stream_frame(assembler->stream, id);
    if (frame.script)
        return script_location(assembler, frame.script);
    const struct segment_placement *placement =
        frame.segment ? place(assembler, frame.segment) : &nowhere;
    return intern_location(assembler, placement->mapping, frame.offset + placement->bias,
                           frame.name);
}

/*
 * The number of stacks that each frame is in, as a power of two, judged from a part of them. The
 * commonest get the lowest IDs, which take one or two bytes and not three.
 */
static uint8_t *rank_frames(const struct tallied_stacks *stacks, size_t frame_count)
{
    AUTO_FREE uint32_t *uses = xcalloc(frame_count + 1, sizeof *uses);
    const size_t stride = 1 + stacks->samples.count / STACKS_RANKED;
    for (size_t index = 0; index < stacks->samples.count; index += stride) {
        const struct pprof_sample *sample = &stacks->samples.items[index];
        for (uint32_t i = 0; i < sample->depth; i++)
            uses[sample->stack[i]]++;
    }
    uint8_t *ranks = xcalloc(frame_count + 1, sizeof *ranks);
    for (size_t id = 1; id <= frame_count; id++)
        ranks[id] = uses[id] ? (uint8_t)(HIGHEST_RANK - __builtin_clz(uses[id])) : 0;
    return ranks;
}

/* The device may be the last place that has a stripped binary. */
static void bound_functions(struct assembler *assembler)
{
    struct profile *profile = assembler->profile;
    vec_each (placed, &assembler->mappings) {
        const struct code_segment *segment = placed->segment;
        if (!segment)
            continue;
        const struct mapped_part part = {segment->offset + segment->first_bias, segment->offset,
                                         segment->end - segment->offset};
        struct elf_file *code = binary_id_is_decisive(placed->id)
                                    ? sample_stream_code(assembler->stream, segment)
                                    : NULL;
        if (code && bounds_may_be_found(code) && elf_file_place_mapping(code, part, &placed->shift))
            placed->code = code;
    }
    vec_each (location, &profile->locations) {
        struct placed_mapping *placed =
            location->mapping ? &assembler->mappings.items[location->mapping - 1] : NULL;
        if (!placed || !placed->code || location->line_count)
            continue;
        const struct pprof_mapping *mapping = profile_mapping(profile, location->mapping);
        struct bounded_address place = {.offset = location->address - mapping->start +
                                                  mapping->file_offset};
        if (elf_file_address_of_offset(placed->code, place.offset + placed->shift, &place.address))
            vec_push(&placed->addresses, place);
    }
    vec_each (placed, &assembler->mappings) {
        if (!placed->code)
            continue;
        bounds_find(placed->code, &placed->addresses);
        profile_add_function_bounds(profile, placed->id, placed->segment->binary->path,
                                    &placed->addresses);
    }
}

location_id *locations_add(struct profile *profile, struct sample_stream *stream,
                           struct tallied_stacks *stacks)
{
    const size_t frame_count = sample_stream_frame_count(stream);
    SCOPED(assembler_deinit) struct assembler assembler = {stream, profile};
    assembler.placements =
        xcalloc(sample_stream_segment_count(stream), sizeof *assembler.placements);
    /* pprof takes the first mapping for the program. */
    const struct code_segment *program = sample_stream_main_segment(stream);
    if (program)
        place(&assembler, program);

    table_reserve(&assembler.location_index, frame_count);
    AUTO_FREE uint8_t *ranks = rank_frames(stacks, frame_count);
    location_id *locations = xcalloc(frame_count + 1, sizeof *locations);
    for (int rank = HIGHEST_RANK; rank > 0; rank--)
        for (frame_id id = 1; id <= frame_count; id++)
            if (ranks[id] == rank)
                locations[id] = locate(&assembler, id);
    vec_each (sample, &stacks->samples) {
        for (location_id *entry = sample->stack, *end = entry + sample->depth; entry < end;
             entry++) {
            if (!locations[*entry])
                locations[*entry] = locate(&assembler, *entry);
            *entry = locations[*entry];
        }
    }
    table_deinit(&assembler.location_index);
    vec_free(&assembler.location_names);
    bound_functions(&assembler);
    return locations;
}
