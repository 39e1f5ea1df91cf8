/* What a profile says beyond pprof's schema: through its comments and its mappings' names. */
#pragma once

#include "lib/elf/identity.h"
#include "lib/profile/profile.h"

/* Comments of the form KEY:VALUE. */
#define COMMENT_ARCHITECTURE "architecture" /* The device's `uname -m`. */
#define COMMENT_KERNEL_RELEASE "kernel-release"
#define COMMENT_PERF_VERSION "perf-version"
#define COMMENT_PERF_COMMAND "perf-command"

/* Does nothing if the value is NULL or empty, or the profile has this very comment. */
void profile_add_comment(struct profile *profile, const char *key, const char *value);

/* The value of the first comment with this key, or NULL. */
const char *profile_comment(const struct profile *profile, const char *key);

/*
 * The identity of a binary that has no GNU build ID (lib/elf/identity.h). It is kept in a comment,
 * "binary-id:ID START PATH", since stock pprof would reject any file for it as a build ID. The
 * start address and the path tie it to its mapping, and survive a rewrite by pprof.
 */
void profile_set_fallback_id(struct profile *profile, const struct pprof_mapping *mapping,
                             const char *id);

/* An index of those comments. It lasts as long as the profile gains no others. */
struct fallback_ids {
    const struct profile *profile;
    struct table comments;
};
struct fallback_ids fallback_ids_of(const struct profile *profile);
void fallback_ids_deinit(struct fallback_ids *ids);

/*
 * What a mapping's binary is known by, with its text in `pool`. The fallback is
 * FALLBACK_ID_CONFLICT, which no file has, when another tool has merged two builds into the
 * mapping.
 */
struct binary_id binary_id_of_mapping(const struct fallback_ids *ids,
                                      const struct pprof_mapping *mapping,
                                      struct string_pool *pool);
#define FALLBACK_ID_CONFLICT "several-builds"

/* Whether the ID stands for one build, so that equal IDs mean equal code. */
bool binary_id_is_decisive(struct binary_id id);

/* Whether a comment is one that profile_set_fallback_id writes. */
bool comment_is_fallback_id(const char *comment);

/* The kernel's mapping is this, then the symbol whose run-time address is the file offset. */
#define KERNEL_MAPPING_PREFIX "[kernel.kallsyms]"
#define GUEST_KERNEL_MAPPING_PREFIX "[guest.kernel.kallsyms]"

enum code_kind {
    CODE_FILE,          /* An executable or library; also a mapping with no name. */
    CODE_KERNEL,        /* Its addresses are the run-time ones. */
    CODE_KERNEL_MODULE, /* A .ko file, or "[name]". It starts at its load address. */
    CODE_KERNEL_OTHER,  /* BPF programs and trampolines, which no file holds. */
    CODE_GUEST,         /* A virtual machine's kernel or programs, or the hypervisor. */
    CODE_VDSO,          /* And the other pages that the kernel lends a process. */
    CODE_ANONYMOUS,     /* Generated code. */
};

/* Tells from a mapping's name. */
enum code_kind code_kind_of(const char *path);

static inline bool code_is_in_host_kernel(enum code_kind kind)
{
    return kind == CODE_KERNEL || kind == CODE_KERNEL_MODULE || kind == CODE_KERNEL_OTHER;
}
