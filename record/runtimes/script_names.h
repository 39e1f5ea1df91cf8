/* From the frames that the BPF program copied to the addresses that stand for them in a recording.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/base/pool.h"
#include "record/runtimes/runtime.h"

/* Zeroed but for `out`, it is ready. It serves all processes. */
struct script_names {
    byte_buffer *out;
    struct map codes;     /* From a process and a mark. */
    struct map addresses; /* From those and a position, to the frame's number. */
    struct string_pool noted;
    uint32_t numbers_before; /* Those given out before `noted` was last emptied. */
    size_t bytes;
};

/* One run of one program, which a PID alone does not tell. */
struct script_owner {
    const struct interpreter *interpreter;
    uint32_t pid;
    uint64_t serial;
};

/* Notes the frame, if it is new. 0 if its code has been freed, or its process has gone. */
uint64_t script_names_address(struct script_names *names, struct script_owner owner,
                              const struct script_frame *frame, uint64_t time);
/* The same, for a frame that stands for those that were too deep to copy. */
uint64_t script_names_rest(struct script_names *names, const struct runtime *runtime,
                           uint64_t time);
/* Notes a line of code that the caller has read and vouches for, if it is new. */
uint64_t script_names_line(struct script_names *names, const struct runtime *runtime,
                           const struct script_code *code, uint32_t line, uint64_t time);
void script_names_deinit(struct script_names *names);
