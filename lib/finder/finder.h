/*
 * Finding the files of a build. The build ID decides; a file's name is only a hint.
 *
 * finder_binary.c runs the search for one build: first the paths that places.h lists, then the
 * catalog (catalog.h) of every ELF file in the user's folders and archives, and last the network.
 * merit.h ranks the matches. finder_name.c is for a binary that has no ID, finder_split.c for
 * .dwo and .dwp files, and finder_kallsyms.c for perf's copy of a kernel's symbols.
 */
#pragma once

#include <inttypes.h>

#include "lib/base/observer.h"
#include "lib/base/text.h"
#include "lib/elf/file.h"
#include "lib/elf/identity.h"

/* The search path, and what has been learned about it. Any thread may use it. */
struct finder;

struct finder_options {
    const text_list *path;       /* Directories, binaries and archives, in order. */
    const char *home;            /* Holds pprof's default directory and perf's cache. Or NULL. */
    bool uses_default_directory; /* After the path. */
    bool may_fetch;              /* From the servers in DEBUGINFOD_URLS, if it is set. */
    bool never_scans;            /* Keeps to the usual places. */
    const struct observer *observer;
};

/* Touches no file until it is first asked for one. cmd/steps/search.h makes one from the flags. */
struct finder *finder_create(const struct finder_options *options);
void finder_destroy(struct finder *finder);
DEFINE_AUTO(struct finder *, finder_destroy)

enum search_verdict {
    VERDICT_ABSENT,
    VERDICT_UNREADABLE,
    VERDICT_UNFIT,    /* It has the name, but cannot be shown to be the binary. */
    VERDICT_MISMATCH, /* It is another build. */
    VERDICT_MATCH,
};

struct search_attempt {
    char *path;
    enum search_verdict verdict;
    char *remark; /* A clause, such as "its build ID is 3c96". */
};

/* Every candidate, in the order tried. A zeroed log is empty. */
struct search_log {
    VEC(struct search_attempt) attempts;
};
void search_log_deinit(struct search_log *log);

/* The first wrong or unreadable file, or NULL. It tells best, since the user's places come first.
 */
const struct search_attempt *search_log_first_refusal(const struct search_log *log);

enum binary_purpose {
    PURPOSE_NAMES,  /* Keeps looking until it has DWARF. */
    PURPOSE_UNWIND, /* The same, but fetches only for the code and call frame information. */
    PURPOSE_CODE,   /* Any file with the code will do. Never fetches. */
    PURPOSE_COPY, /* As for names, but keeps a binary that prelink has moved from its debug file. */
    PURPOSE_SUPPLEMENT, /* Any file with the ID will do. */
};

/* What the kernel adds to the path of a file that is mapped but gone. The finder ignores it. */
#define DELETED_SUFFIX " (deleted)"

struct binary_query {
    enum binary_purpose purpose;
    const char *path; /* On the device. */
    struct binary_id id;
    const char *architecture;   /* As `uname -m` has it, or NULL. */
    uint64_t offset, size;      /* The part of the file that was mapped as code; or a size of 0. */
    uint64_t start;             /* Where it was mapped, or 0. */
    const char *kernel_release; /* Set, if known, to look for a vmlinux or a module. */
    struct elf_file *held;      /* A candidate that is already open, or NULL. */
    struct elf_file *stripped;  /* Set to match by name only a debug file of this one. */
    const text_list *damaged;   /* Files to use only if there is no other. Or NULL. */
    struct search_log *log;     /* Or NULL. */
};

/* Whether a loader would map the file as the query says. A match by name needs that. */
bool binary_query_fits_segments(const struct binary_query *query, const struct elf_file *file);

/* Either may be NULL, and both may be one file. */
struct binary_files {
    struct elf_file *code;  /* Has the loaded segments' contents. */
    struct elf_file *debug; /* The best source of names. */
    bool verified;          /* False for a match by name alone. */
};

/* Finding nothing is an outcome and not an error. The files are the caller's alone. */
struct binary_files finder_find(struct finder *finder, const struct binary_query *query);
void binary_files_deinit(struct binary_files *files);

/* Whether the path names just one file, which a mapping with no name is then taken to be. */
bool finder_has_sole_file(struct finder *finder);

/* Logs the binaries that the path names one by one, each with its ID. */
void finder_list_single_files(struct finder *finder, struct search_log *log);

/*
 * Logs the archives that have been read, each with a remark for when no search used it: those that
 * the path names, and those that were found in its directories.
 */
void finder_list_archives(struct finder *finder, struct search_log *named,
                          struct search_log *found);

struct kallsyms_query {
    const char *build_id; /* Of the kernel. */
    /* May take the text. An error, whose message is a clause, moves on to the next candidate. */
    struct error *(*use)(void *context, const char *path, byte_buffer *text);
    void *context;
    struct search_log *log; /* Or NULL. */
};

/* Looks in perf's build-ID caches, and in archives of them. Says whether a candidate was used. */
bool finder_find_kallsyms(struct finder *finder, const struct kallsyms_query *query);

/* The file that a debug file's dwz link names, or NULL. The caller closes it. */
struct elf_file *finder_find_supplement(struct finder *finder, struct elf_file *debug,
                                        struct search_log *log);

/* A .dwo or .dwp file, which has no build ID: only its units' IDs tell if it is the right one. */
struct split_query {
    const struct binary_files *owner;
    const char *directory; /* Where the unit was compiled, or NULL. */
    const char *name;      /* Of its .dwo file; NULL to look for a .dwp package. */
    uint64_t id;           /* Of the unit. A packed store names its file by that. */
    bool (*is_wanted)(void *context, struct elf_file *file);
    void *context;
    struct search_log *log; /* Or NULL. */
};

#define STORED_SPLIT_NAME "%016" PRIx64 ".dwo"

/* The first candidate that is wanted, or NULL. The caller closes it. */
struct elf_file *finder_find_split(struct finder *finder, const struct split_query *query);
