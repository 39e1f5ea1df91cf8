/* The names that one process gives its generated code, from its perf map or its jitdump. */
#pragma once

#include "lib/base/buffer.h"

struct jit_names;

/* Call it while the process lives: the map is in its /tmp, under the PID that it knows. */
struct jit_names *jit_names_create(uint32_t pid, byte_buffer *out);
void jit_names_destroy(struct jit_names *names);

/* Takes the descriptor. */
void jit_names_follow_dump(struct jit_names *names, int fd);

/*
 * Notes the function that held an address at `time`, unless that has been done. The files are
 * read again once in each round.
 */
void jit_names_note(struct jit_names *names, uint64_t address, uint64_t time, uint64_t round);

/* Notes the functions of addresses that had none: a JVM may write its map only as it exits. */
void jit_names_catch_up(struct jit_names *names, uint64_t time);
