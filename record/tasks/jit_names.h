/* The names that one process gives its generated code, from its perf map or its jitdump. */
#pragma once

#include "lib/base/buffer.h"
#include "record/host/platform.h"

struct jit_names;

/* Call it while the process lives: the map is in its /tmp, under the PID that it knows. */
struct jit_names *jit_names_create(uint32_t pid, const struct host_platform *platform,
                                   byte_buffer *out);
void jit_names_destroy(struct jit_names *names);

/* Takes the descriptor. */
void jit_names_follow_dump(struct jit_names *names, int fd);

/*
 * Notes the function that held an address at `time`, unless that has been done. The files are read
 * again if the last reading is older than that.
 */
void jit_names_note(struct jit_names *names, uint64_t address, uint64_t time);
/* Reads what the runtime wrote late, if that could change a frame that has been noted. */
void jit_names_catch_up(struct jit_names *names, uint64_t time);

/* A map has no times, so while addresses are being reused, only frequent readings tell names apart.
 */
bool jit_names_needs_watch(const struct jit_names *names, uint64_t time);
/* Reads the map if it needs watching. Returns the nanoseconds until the next call, or UINT64_MAX.
 */
uint64_t jit_names_watch(struct jit_names *names, uint64_t time);
/* Whether any frame has no name because several functions had its address. */
bool jit_names_has_contested(const struct jit_names *names);

/* Why the perf map that is there was not used, or NULL. The caller frees it. */
char *jit_names_describe_ignored_map(const struct jit_names *names);
