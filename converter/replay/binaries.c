#include "converter/replay/binaries.h"

#include "lib/finder/finder.h"

/* A linker makes a few. More are pieces of one, and searching them all would take ever longer. */
#define MOST_SEGMENTS 64

static bool has_file(enum code_kind kind)
{
    return kind == CODE_FILE || kind == CODE_KERNEL_MODULE || kind == CODE_VDSO;
}

static struct recorded_binary describe(struct recorded_binaries *binaries,
                                       const struct memory_mapping *mapping,
                                       const char *mapped_path, const char *noted_id)
{
    AUTO_FREE char *path = xstrdup(mapped_path);
    struct recorded_binary binary = {.kind = code_kind_of(path)};
    const char *id = mapping->build_id.hex[0] ? mapping->build_id.hex : noted_id;
    binary.recorded = binary_id_intern(&binaries->strings, binary_id_from_text(id));
    /* A program can be run from a memfd. */
    if (binary.kind == CODE_ANONYMOUS && id && *id)
        binary.kind = CODE_FILE;
    binary.is_deleted = binary.kind == CODE_FILE && text_ends_with(path, DELETED_SUFFIX);
    if (binary.is_deleted)
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
    if (binary.kind == CODE_FILE)
        binary.identity = mapping->identity;
    binary.is_32_bit_vdso = binary.kind == CODE_VDSO && vdso_is_32_bit(mapping->end);
    binary.contents = noted_id && !*noted_id ? CONTENTS_OTHER : CONTENTS_UNSEEN;
    binary.path_id = pool_intern(&binaries->strings, path);
    binary.path = pool_text(&binaries->strings, binary.path_id);
    return binary;
}

/* perf's records for tasks that were already running lack the inode's generation. */
static bool is_same(const struct recorded_binary *a, const struct recorded_binary *b)
{
    const struct file_identity *x = &a->identity, *y = &b->identity;
    return a->path_id == b->path_id && binary_id_is_same(a->recorded, b->recorded) &&
           a->listing == b->listing && a->is_32_bit_vdso == b->is_32_bit_vdso &&
           x->major == y->major && x->minor == y->minor && x->inode == y->inode &&
           (x->generation == y->generation || !x->generation || !y->generation);
}

static void note_succession(struct recorded_binaries *binaries, struct recorded_binary *binary)
{
    if (!binary->identity.inode || binary->is_deleted)
        return;
    const uint32_t device = binary->identity.major << 20 | binary->identity.minor;
    struct recorded_binary *previous =
        map_put(&binaries->newest_at_path, (uint64_t)binary->path_id << 32 | device, binary);
    if (previous)
        previous->is_superseded = true;
    binary->is_superseded = false;
}

static struct recorded_binary *intern_binary(struct recorded_binaries *binaries,
                                             const struct recorded_binary *wanted)
{
    const uint32_t hash =
        hash_pair((uintptr_t)binary_id_text(wanted->recorded) ^ (uintptr_t)wanted->listing,
                  wanted->identity.inode ^ (uint64_t)wanted->path_id << 32);
    table_each_match (index, &binaries->index, hash) {
        struct recorded_binary *known = binaries->list.items[index];
        if (is_same(known, wanted)) {
            known->is_deleted &= wanted->is_deleted;
            known->identity.generation |= wanted->identity.generation;
            if (!wanted->is_deleted)
                note_succession(binaries, known);
            return known;
        }
    }
    struct recorded_binary *binary = arena_copy(&binaries->arena, wanted, sizeof *wanted);
    table_add(&binaries->index, hash, binaries->list.count);
    vec_push(&binaries->list, binary);
    note_succession(binaries, binary);
    return binary;
}

static uint64_t end_in_file(const struct region *region)
{
    const uint64_t size = region->end - region->start;
    return size > UINT64_MAX - region->file_offset ? UINT64_MAX : region->file_offset + size;
}

/*
 * Two segments can share a page of the file, but then they differ in bias. Pieces of one segment,
 * as mprotect and huge pages leave them, touch and have the same.
 */
static struct code_segment *find_segment(const struct recorded_binary *binary,
                                         const struct region *region)
{
    if (binary->segments.count >= (has_file(binary->kind) ? MOST_SEGMENTS : 1))
        return binary->segments.items[0];
    vec_each (segment, &binary->segments)
        if ((*segment)->offset == region->file_offset)
            return *segment;
    vec_each (segment, &binary->segments) {
        const struct code_segment *known = *segment;
        const bool touches =
            region->file_offset <= known->end && known->offset <= end_in_file(region);
        const bool is_inside =
            known->offset < region->file_offset && end_in_file(region) <= known->end;
        if (is_inside || (touches && known->latest_bias == region->start - region->file_offset))
            return *segment;
    }
    return NULL;
}

void segment_cover(const struct region *region)
{
    struct code_segment *segment = region->owner.segment;
    segment->offset = MIN_OF(segment->offset, region->file_offset);
    segment->end = MAX_OF(segment->end, end_in_file(region));
    segment->latest_bias = region->start - region->file_offset;
}

static struct code_segment *add_segment(struct recorded_binaries *binaries,
                                        struct recorded_binary *binary, const struct region *region)
{
    const struct code_segment fresh = {.binary = binary,
                                       .number = (uint32_t)binaries->segments.count + 1,
                                       .offset = region->file_offset,
                                       .first_bias = region->start - region->file_offset};
    struct code_segment *segment = arena_copy(&binaries->arena, &fresh, sizeof fresh);
    vec_push(&binaries->segments, segment);
    vec_push(&binary->segments, segment);
    return segment;
}

static struct region map_binary(struct recorded_binaries *binaries,
                                const struct memory_mapping *mapping,
                                const struct recorded_binary *wanted)
{
    struct recorded_binary *binary = intern_binary(binaries, wanted);
    struct region region = {mapping->start, mapping->end, mapping->file_offset};
    if (binary->kind == CODE_KERNEL)
        binary->kernel_anchor = mapping->file_offset;
    /* Old kernels give the vDSO's address as its offset. */
    if (binary->kind != CODE_FILE)
        region.file_offset = has_file(binary->kind) ? 0 : region.start;
    region.owner.segment = find_segment(binary, &region);
    if (!region.owner.segment)
        region.owner.segment = add_segment(binaries, binary, &region);
    segment_cover(&region);
    return region;
}

struct region binaries_map(struct recorded_binaries *binaries, const struct memory_mapping *mapping,
                           const char *mapped_path, const char *noted_id)
{
    const struct recorded_binary wanted = describe(binaries, mapping, mapped_path, noted_id);
    return map_binary(binaries, mapping, &wanted);
}

struct region binaries_map_listed(struct recorded_binaries *binaries,
                                  const struct memory_mapping *mapping, const char *name,
                                  const struct carried_file *listing)
{
    struct recorded_binary wanted = describe(binaries, mapping, name, "");
    wanted.listing = listing;
    wanted.namer = NAMED_BY_FILE;
    /* Bytecode that was unpacked into memory is still named by its offsets. */
    if (listing && listing->kind == CARRIED_DEX)
        wanted.kind = CODE_FILE;
    return map_binary(binaries, mapping, &wanted);
}

struct region binaries_map_named(struct recorded_binaries *binaries, const char *name,
                                 uint64_t start, uint64_t end)
{
    return binaries_map(binaries, &(struct memory_mapping){start, end}, name, NULL);
}

void binaries_deinit(struct recorded_binaries *binaries)
{
    vec_each (binary, &binaries->list) {
        vec_free(&(*binary)->segments);
        unwind_module_destroy((*binary)->module);
        elf_file_close((*binary)->code);
        vdso_deinit(&(*binary)->vdso);
    }
    vec_free(&binaries->list);
    vec_free(&binaries->segments);
    pool_deinit(&binaries->strings);
    table_deinit(&binaries->index);
    map_deinit(&binaries->newest_at_path);
    arena_deinit(&binaries->arena);
}
