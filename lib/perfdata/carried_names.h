/*
 * The names that simpleperf stores in a recording: for each file, the symbols that samples hit.
 * It read them on the device, so they are right without a build ID.
 */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/pool.h"

/* simpleperf's numbers. */
enum carried_kind {
    CARRIED_KERNEL = 0,   /* Its symbols have run-time addresses, and include the modules'. */
    CARRIED_MODULE = 1,   /* Link-time addresses. */
    CARRIED_ELF = 2,      /* Link-time addresses, which for a JIT's code are the run-time ones. */
    CARRIED_DEX = 3,      /* Java bytecode. Offsets in the file. */
    CARRIED_PERF_MAP = 4, /* Run-time addresses. */
};

struct carried_symbol {
    uint64_t start;
    uint32_t size;
    string_id name;
};

struct carried_file {
    uint32_t kind;
    /* Where the code starts: at link time, and in the file or in a loaded module. */
    uint64_t code_address, code_offset;
    bool has_code_offset;               /* Before Android 10, it is that of the mapping. */
    VEC(struct carried_symbol) symbols; /* In address order. */
};

/* A zeroed one is empty. Files never move. */
struct carried_names {
    VEC(struct carried_file *) files;
    struct table index;   /* By the hash of the path. */
    VEC(string_id) paths; /* Of each file. */
    const struct carried_file *kernel;
    struct string_pool strings;
};

/* The two forms of the feature section. Damage in a file's entry loses that file's names. */
void carried_names_read_structs(struct carried_names *names, struct cursor section);
void carried_names_read_messages(struct carried_names *names, struct cursor section);

/* NULL if the recording has no entry for the path. */
const struct carried_file *carried_names_file(const struct carried_names *names, const char *path);

/* The symbol that covers the address, or an empty name. The file may be NULL. */
struct text_span carried_names_find(const struct carried_names *names,
                                    const struct carried_file *file, uint64_t address);

void carried_names_deinit(struct carried_names *names);
