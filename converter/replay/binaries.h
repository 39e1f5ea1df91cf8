/* The binaries that a recording mapped, each once, and their executable segments. */
#pragma once

#include "lib/base/map.h"
#include "lib/elf/identity.h"
#include "lib/jit/generated.h"
#include "lib/kernel/vdso.h"
#include "lib/perfdata/carried_names.h"
#include "lib/perfdata/change.h"
#include "lib/profile/conventions.h"
#include "lib/space/space.h"
#include "lib/unwind/unwind.h"

/* Becomes one mapping of the profile. It owns the regions of every process that maps it. */
struct code_segment {
    struct recorded_binary *binary;
    uint32_t number;      /* From 1. */
    uint64_t offset, end; /* In the file; for code that has none, they are addresses. */
    /* Address minus offset, where it was first mapped and where last. */
    uint64_t first_bias, latest_bias;
};

struct recorded_binary {
    string_id path_id;
    const char *path;
    enum code_kind kind;
    struct file_identity identity;
    struct binary_id recorded; /* What came with the mapping itself. */
    uint64_t first_mapped;     /* A time; 0 if it was there from the start. */
    bool was_mapped;
    bool is_deleted;    /* Whenever it was mapped. */
    bool is_superseded; /* Another file took its path later in the recording. */
    bool is_injected;   /* Written after the recording, so that being newer is no sign of change. */
    bool is_32_bit_vdso;
    const struct carried_file *listing; /* simpleperf's names, where the path cannot find them. */
    enum file_contents contents;
    enum frame_namer {
        NAMER_UNDECIDED, /* Until its first frame. */
        NAMED_BY_FILE,
        NAMED_BY_RUNTIME,
    } namer;
    uint64_t kernel_anchor; /* The address of the symbol in the kernel's name. */
    VEC(struct code_segment *) segments;

    /* identify.c looks at the local file once. */
    bool has_checked_local, is_local, has_sought_successor;
    struct binary_id local;
    const char *successor;

    /* code.c opens these on first use. */
    bool has_opened, has_sought_vdso;
    struct vdso vdso;
    struct unwind_module *module;
    struct elf_file *code;

    uint64_t samples_as_program;
};

/* A zeroed one is empty. Binaries, segments and their strings never move. */
struct recorded_binaries {
    VEC(struct recorded_binary *) list;
    VEC(struct code_segment *) segments; /* Segment N is item N - 1. */
    struct string_pool strings;
    struct table index;
    struct map newest_at_path;
    struct arena arena;
};

/*
 * The region for a mapping, owned by its segment. `noted_id` is the text of a NOTE_BINARY_ID, or
 * NULL. Code that no file holds gets one segment for all its mappings, and keeps its addresses.
 */
struct region binaries_map(struct recorded_binaries *binaries, const struct memory_mapping *mapping,
                           const char *mapped_path, const char *noted_id);

/* The same, for a mapping that we make up. */
struct region binaries_map_named(struct recorded_binaries *binaries, const char *name,
                                 uint64_t start, uint64_t end);

/* The same, for code that only the listing can name, if there is one: no file is sought for it. */
struct region binaries_map_listed(struct recorded_binaries *binaries,
                                  const struct memory_mapping *mapping, const char *name,
                                  const struct carried_file *listing);

/* Widens a region's segment to hold all of it. */
void segment_cover(const struct region *region);

void binaries_deinit(struct recorded_binaries *binaries);
