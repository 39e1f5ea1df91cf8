/* A batch of one binary's addresses, and what has been learned about each. */
#pragma once

#include "lib/base/pool.h"
#include "lib/elf/symbols.h"
#include "lib/finder/finder.h"
#include "symbolize/demangle.h"

struct source_frame {
    const char *name, *system_name;
    const char *file; /* Or "". */
    uint32_t line, column, start_line;
};

struct address_lookup {
    uint64_t address;                  /* At link time. */
    const struct elf_symbol *symbol;   /* Or NULL. Valid only while the binary is being read. */
    const struct source_frame *frames; /* Innermost first. */
    uint32_t frame_count;
};

/* Sorted by address, with no two alike. */
struct address_lookups {
    struct address_lookup *items;
    size_t count, capacity;
};

/* The position of the first lookup at or after `start`. */
static inline size_t lookups_from(const struct address_lookups *lookups, uint64_t start)
{
    return start ? vec_count_up_to(lookups, address, start - 1) : 0;
}

/* Holds one thread's frames and their texts, which outlast the files that they came from. */
struct frame_store {
    enum demangle_mode mode;
    struct string_pool texts;
    VEC(string_id) demangled; /* By the ID of a system name; 0 until it is needed. */
    struct arena frames;
};

const char *frame_store_text(struct frame_store *store, const char *text);

/* A frame with just its two names. */
struct source_frame frame_store_function(struct frame_store *store, const char *system_name);

/* Gives the lookup a copy of the frames. */
void frame_store_answer(struct frame_store *store, struct address_lookup *lookup,
                        const struct source_frame *frames, size_t count);

void frame_store_deinit(struct frame_store *store);

/* A batch to be named from the files of a build. */
struct name_request {
    struct finder *finder;
    const struct binary_files *files;
    struct search_log *log;
    const struct address_lookups *lookups; /* Those that have frames are left alone. */
    struct frame_store *stores;            /* One for each job. */
    unsigned jobs;
};
