/*
 * What is mapped as code, and the files behind it. A file is opened as soon as it is mapped, since
 * its process may be gone, and the file deleted, by the time its samples are read.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/base/pool.h"
#include "lib/kernel/vdso.h"
#include "lib/perfdata/change.h"
#include "record/file/features.h"
#include "record/options.h"
#include "record/tasks/mapped_file.h"
#include "record/worker.h"

enum binary_kind {
    BINARY_FILE,
    BINARY_VDSO,
    BINARY_GENERATED, /* See lib/jit/generated.h. */
    BINARY_MISSED,    /* We cannot tell what was mapped. */
};

struct live_binary {
    enum binary_kind kind;
    const char *path; /* It and the ID last as long as the set. */
    struct binary_id id;
    uint64_t mapped_offset, mapped_size;

    string_id key;
    uint64_t known_since;    /* Before this time, its file may have held something else. */
    struct mapped_file file; /* It may not have been found. */
    int root_fd;             /* For the hook. */
    struct unwind_module *module;
    struct vdso vdso; /* For a vDSO that we have a copy of. */

    struct interpreter *interpreter; /* If it has one, once `was_examined`. */
    bool is_sampled, was_sought, was_examined;
    uint64_t last_mapped;  /* The number of the last sweep that found it in use. */
    uint64_t last_checked; /* The number of a round. */
};

struct binary_set {
    const struct host_platform *platform;
    struct finder *finder;
    struct binary_hook hook;
    struct worker hook_worker;

    struct string_pool strings;
    VEC(struct live_binary *) all;
    struct map by_key;      /* From a pooled string that says which file it is. */
    struct map sampled_ids; /* A set of pooled strings. */
    binary_listing *listing;
    struct live_binary generated, missed;
    struct live_binary vdsos[2]; /* For 64-bit processes, and for 32-bit ones. */
    bool was_short_of_descriptors;
    uint64_t sweep_number, round_number;
};

/* Sampled binaries are added to `listing`. The set must not move afterwards. */
void binary_set_init(struct binary_set *binaries, const struct host_platform *platform,
                     const struct record_options *options, binary_listing *listing);

/* Waits for the hook. */
void binary_set_deinit(struct binary_set *binaries);

/*
 * What a CHANGE_MAP maps. The file is looked for through the process and then through `relative`,
 * another process that may share its mounts, or 0. One that is not the mapped file is never taken.
 */
struct live_binary *binary_set_open(struct binary_set *binaries, const struct task_change *change,
                                    uint32_t relative);

/* For the unwinder, which reads the file. NULL for generated code. */
struct unwind_module *binary_set_module(struct binary_set *binaries, struct live_binary *binary);

/*
 * For a binary whose own tables have failed: looks, once, for its debug file or another copy. True
 * if it has a new module.
 */
bool binary_set_seek_unwind_data(struct binary_set *binaries, struct live_binary *binary);

void binary_set_mark_sampled(struct binary_set *binaries, struct live_binary *binary);

/* A round is one batch of samples. In each, a file is checked once for having been overwritten. */
void binary_set_begin_round(struct binary_set *binaries);

/*
 * Keeps a binary through the next sweep, which closes those that have long been unused, and gives
 * back the pages that were read of the rest.
 */
void binary_set_keep(const struct binary_set *binaries, struct live_binary *binary);
void binary_set_sweep(struct binary_set *binaries);
