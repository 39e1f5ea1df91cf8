/*
 * Which function of generated code is at each address, as time goes on.
 *
 * A runtime uses addresses again, so a name is given only where it is certain. A jitdump has the
 * time of each function. A perf map has none: all we know is that a line was there by the time we
 * read it. Until then, the line's addresses are contested wherever another function was.
 */
#pragma once

#include "lib/space/space.h"

/* In place of a name: several functions may have been there. */
#define JIT_CONTESTED UINT32_MAX

/* In place of a time that jit_table_date will give. */
#define JIT_UNDATED (UINT64_MAX - 1)

/* Names are IDs in a pool of the caller's. 0 is no name. */
struct jit_entry {
    uint64_t start, end;
    uint64_t time; /* From when it is surely in place. */
    string_id name;
    bool is_withdrawn;
};

/* A zeroed one is empty. */
struct jit_table {
    struct address_space space;
    VEC(struct jit_entry) pending; /* In time order, from `next_pending`. */
    size_t next_pending;
    bool has_unsure_entries;
};

/* Replaces what is at the entry's addresses, now. With no name, it leaves nothing there. */
void jit_table_set(struct jit_table *table, struct jit_entry entry);
/* Adds a function that takes its place exactly at its time. */
void jit_table_schedule(struct jit_table *table, struct jit_entry entry);
/* Adds one that may be in place already, and surely is by its time. UINT64_MAX is never. */
void jit_table_announce(struct jit_table *table, struct jit_entry entry);
/* Gives all that one reading announced the same time, so that they take their places at once. */
void jit_table_date(struct jit_table *table, uint64_t time);
/* The list was written anew. What it said names nothing until it is announced again. */
void jit_table_withdraw_all(struct jit_table *table);

/* Puts in place what is due by `time`. */
void jit_table_advance(struct jit_table *table, uint64_t time);
/* Its bounds are those of the part that no other has replaced. All zero if nothing is there. */
struct jit_entry jit_table_find(const struct jit_table *table, uint64_t address);

/* Moves the names in use to another pool, so that the first can be freed with the rest. */
void jit_table_move_names(struct jit_table *table, const struct string_pool *from,
                          struct string_pool *to);
void jit_table_deinit(struct jit_table *table);
