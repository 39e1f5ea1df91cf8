/*
 * Sampled addresses of generated code that no list has named yet. A runtime may write its list
 * late: V8 keeps megabytes of its jitdump in a buffer, and a JVM writes its map as it exits.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/jit/table.h"

struct unnamed_address {
    uint64_t address;
    uint64_t first_time, last_time; /* Of its samples. */
    string_id name;                 /* What the jitdump says so far: 0, a name or JIT_CONTESTED. */
};

/* A zeroed one is empty. */
struct jit_backlog {
    struct map by_address;
    struct address_space addresses; /* The same ones, in order. */
};

void jit_backlog_add(struct jit_backlog *backlog, uint64_t address, uint64_t time);
/* Takes account of a jitdump's function. They come in time order. */
void jit_backlog_offer(struct jit_backlog *backlog, struct jit_entry function);

/* Asks of each address whether it is settled, and forgets it if so. */
void jit_backlog_settle(struct jit_backlog *backlog,
                        bool (*settle)(void *context, const struct unnamed_address *unnamed),
                        void *context);
void jit_backlog_deinit(struct jit_backlog *backlog);
