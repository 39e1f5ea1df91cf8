/* The kernel's and its modules' mappings, and the names of the functions that samples touch. */
#pragma once

#include <stdatomic.h>

#include "lib/base/map.h"
#include "lib/base/text.h"
#include "lib/kernel/kallsyms.h"
#include "lib/perfdata/emit.h"
#include "record/file/features.h"
#include "record/worker.h"

struct kernel_names {
    byte_buffer *out;
    struct kallsyms *symbols; /* NULL if the kernel hides its addresses. */
    uint64_t text_start, text_end;
    text_list modules; /* Those whose mappings have been written, each as "NAME ADDRESS". */

    struct map seen_addresses, noted_functions; /* Sets. */
    VEC(uint64_t) doubtful_addresses;           /* In code that may be newer than `symbols`. */

    /* Reading a fresh list takes long enough to lose samples, so another thread does it. */
    struct worker reader;
    size_t awaited_count; /* The doubtful addresses that the list being read is for. */
    atomic_bool has_read;
    struct kallsyms *fresh_symbols;
};

/* Writes the mappings. The error says why there will be no names; the rest works all the same. */
MUST_CHECK struct error *kernel_names_init(struct kernel_names *names, byte_buffer *out,
                                           binary_listing *listing);
void kernel_names_deinit(struct kernel_names *names);

/* Notes the functions of a sample's frames, unless that has been done. */
void kernel_names_note(struct kernel_names *names, struct call_chain chain, uint64_t time);

/* Notes what needs a fresh list, BPF programs and new modules, once that has been read. */
void kernel_names_catch_up(struct kernel_names *names, uint64_t time);

/* The same, but waits. */
void kernel_names_finish(struct kernel_names *names, uint64_t time);

/* Whether the task is in exit or exec, where its old user stack is gone. */
bool kernel_names_show_teardown(const struct kernel_names *names, struct call_chain chain);

/* Whether a task that sleeps in this function, or with this chain, waits for storage. */
bool kernel_function_waits_for_io(const char *name);
bool kernel_names_show_io(const struct kernel_names *names, struct call_chain chain);
