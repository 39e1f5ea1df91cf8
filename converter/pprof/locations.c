#include "converter/pprof/assemble.h"

#include "converter/stacks/unwind_data.h"
#include "lib/elf/symbols.h"

#define HIGHEST_RANK 32
#define STACKS_RANKED 50000

/* Where a segment's frames go. Segments of equal files, such as two containers', share one. */
struct segment_placement {
    mapping_id mapping;
    uint64_t bias; /* From an offset to the profile's address. */
    struct elf_file *vdso;
    struct elf_symbols *vdso_symbols;
};

struct placed_mapping {
    const struct code_segment *segment;
    struct binary_id id;
};

struct assembler {
    struct recorded_system *system;
    struct profile *profile;
    struct segment_placement *placements; /* By segment. */
    VEC(struct placed_mapping) mappings;
    struct table mapping_index;
    struct map uses_of_start; /* By start_key(): how many mappings asked for it. */
    struct table location_index;
    VEC(string_id) location_names;
};

static void assembler_deinit(struct assembler *assembler)
{
    for (size_t i = 0; i < assembler->system->binaries.segments.count; i++) {
        elf_symbols_destroy(assembler->placements[i].vdso_symbols);
        elf_file_close(assembler->placements[i].vdso);
    }
    free(assembler->placements);
    vec_free(&assembler->mappings);
    table_deinit(&assembler->mapping_index);
    map_deinit(&assembler->uses_of_start);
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
    if (placed->id.fallback)
        profile_set_fallback_id(profile, &mapping, placed->id.fallback);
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
    struct recorded_binary *binary = segment->binary;
    struct placed_mapping wanted = {segment, identify(&assembler->system->resolver, binary)};
    if (binary->kind == CODE_VDSO)
        placement->vdso = unwind_data_local_vdso(assembler->system, binary);
    if (placement->vdso)
        placement->vdso_symbols = elf_symbols_create(placement->vdso, NULL);
    placement->mapping = intern_mapping(assembler, &wanted);
    struct pprof_mapping *mapping = profile_mapping(assembler->profile, placement->mapping);
    const uint64_t size = MIN_OF(segment->end - segment->offset, UINT64_MAX - mapping->start);
    mapping->limit = MAX_OF(mapping->limit, mapping->start + size);
    placement->bias = mapping->start - segment->offset;
    return placement;
}

static string_id vdso_name(struct assembler *assembler, const struct segment_placement *placement,
                           uint64_t offset)
{
    uint64_t address;
    if (!placement->vdso || !elf_file_address_of_offset(placement->vdso, offset, &address))
        return 0;
    const struct elf_symbol *symbol = elf_symbols_find(placement->vdso_symbols, address);
    return symbol ? pool_intern(&assembler->system->store.names, symbol->name) : 0;
}

static string_id name_of(struct assembler *assembler, const struct stack_frame *frame,
                         const struct code_segment *segment,
                         const struct segment_placement *placement)
{
    if (frame->name || (segment && segment->binary->kind == CODE_KERNEL_OTHER))
        return frame->name;
    if (segment && !code_is_in_host_kernel(segment->binary->kind))
        return vdso_name(assembler, placement, frame->key.offset);
    return runtime_names_find(&assembler->system->kernel_names,
                              frame->key.offset + (segment ? segment->latest_bias : 0));
}

static location_id intern_location(struct assembler *assembler, mapping_id mapping,
                                   uint64_t address, string_id name)
{
    struct profile *profile = assembler->profile;
    const uint32_t hash = hash_pair(address, (uint64_t)name << 32 | mapping);
    table_each_match (index, &assembler->location_index, hash) {
        const struct pprof_location *known = &profile->locations.items[index];
        if (known->address == address && known->mapping == mapping &&
            assembler->location_names.items[index] == name)
            return index + 1;
    }
    table_add(&assembler->location_index, hash, profile->locations.count);
    vec_push(&assembler->location_names, name);
    const location_id id = profile_add_location(profile, mapping, address);
    if (!name)
        return id;
    const struct string_pool *names = &assembler->system->store.names;
    AUTO_FREE char *valid = text_to_utf8(pool_text(names, name), pool_length(names, name));
    profile_name_location(profile, profile_location(profile, id), valid);
    if (mapping)
        profile_mapping(profile, mapping)->has_functions = true;
    return id;
}

static location_id locate(struct assembler *assembler, const struct stack_frame *frame)
{
    static const struct segment_placement nowhere = {0};
    const uint32_t number = frame->key.segment;
    const struct code_segment *segment =
        number ? assembler->system->binaries.segments.items[number - 1] : NULL;
    const struct segment_placement *placement = segment ? place(assembler, segment) : &nowhere;
    return intern_location(assembler, placement->mapping, frame->key.offset + placement->bias,
                           name_of(assembler, frame, segment, placement));
}

/* A shell or a wrapper may have been started first. The busiest program is what was meant. */
static const struct recorded_binary *main_program(const struct recorded_binaries *binaries)
{
    const struct recorded_binary *busiest = NULL;
    vec_each (binary, &binaries->list)
        if ((*binary)->samples_as_program > (busiest ? busiest->samples_as_program : 0))
            busiest = *binary;
    return busiest;
}

/*
 * The number of stacks that each frame is in, as a power of two, judged from a part of them. The
 * commonest get the lowest IDs, which take one or two bytes and not three.
 */
static uint8_t *rank_frames(const struct profile *profile, size_t frame_count)
{
    AUTO_FREE uint32_t *uses = xcalloc(frame_count + 1, sizeof *uses);
    const size_t stride = 1 + profile->samples.count / STACKS_RANKED;
    for (size_t index = 0; index < profile->samples.count; index += stride) {
        const struct pprof_sample *sample = &profile->samples.items[index];
        for (uint32_t i = 0; i < sample->depth; i++)
            uses[sample->stack[i]]++;
    }
    uint8_t *ranks = xcalloc(frame_count + 1, sizeof *ranks);
    for (size_t id = 1; id <= frame_count; id++)
        ranks[id] = uses[id] ? (uint8_t)(HIGHEST_RANK - __builtin_clz(uses[id])) : 0;
    return ranks;
}

void assemble_locations(struct recorded_system *system, struct profile *profile)
{
    struct frame_table *frames = &system->store.frames;
    table_deinit(&frames->index);
    SCOPED(assembler_deinit)
    struct assembler assembler = {
        system, profile,
        xcalloc(system->binaries.segments.count, sizeof(struct segment_placement))};
    const struct recorded_binary *program = main_program(&system->binaries);
    if (program)
        place(&assembler, program->segments.items[0]);
    AUTO_FREE uint8_t *ranks = rank_frames(profile, frames->list.count);
    AUTO_FREE location_id *locations = xcalloc(frames->list.count + 1, sizeof *locations);
    for (int rank = HIGHEST_RANK; rank > 0; rank--)
        for (frame_id id = 1; id <= frames->list.count; id++)
            if (ranks[id] == rank)
                locations[id] = locate(&assembler, frames_get(frames, id));
    vec_each (sample, &profile->samples) {
        for (location_id *entry = sample->stack, *end = entry + sample->depth; entry < end;
             entry++) {
            if (!locations[*entry])
                locations[*entry] = locate(&assembler, frames_get(frames, *entry));
            *entry = locations[*entry];
        }
    }
}
