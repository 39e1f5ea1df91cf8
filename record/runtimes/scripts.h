/* The recorded processes that run an interpreter, and their samples' script frames. */
#pragma once

#include "lib/space/space.h"
#include "record/events/bpf_sampler.h"
#include "record/record.h"
#include "record/runtimes/hotspot.h"
#include "record/runtimes/script_names.h"
#include "record/runtimes/script_places.h"
#include "record/runtimes/script_sources.h"

/* Its first three fields are set, and the rest are zero. */
struct script_reader {
    unsigned runtimes;           /* A set, as in runtime.h. */
    struct bpf_sampler *sampler; /* NULL if no frames can be walked. */
    struct script_names names;

    struct map processes; /* By PID. */
    struct map jvms;      /* By PID. BPF has no part in their frames. */
    struct script_sources sources;
    uint64_t serial;
    placed_script_list placed;
    struct script_account account;
};

void scripts_deinit(struct script_reader *scripts);

/* What the file holds, which the caller frees; or NULL. */
struct interpreter *scripts_recognize(const struct script_reader *scripts, struct elf_file *file);

/* The process has mapped the interpreter's file, `bias` above its link-time addresses. */
void scripts_add(struct script_reader *scripts, uint32_t pid, const struct interpreter *interpreter,
                 const char *path, uint64_t bias);
void scripts_fork(struct script_reader *scripts, uint32_t parent_pid, uint32_t pid);
/* For an exit or an exec. */
void scripts_remove(struct script_reader *scripts, uint32_t pid);

/* Accounts for a sample of the process that is not unwound here, and so gets no script frames. */
void scripts_pass_over(struct script_reader *scripts, uint32_t pid);

struct script_request {
    struct sample_id origin;
    uint32_t event;
    bool is_tracepoint; /* The BPF program does not run for those. */
    bool is_blocked;    /* The thread is still there, so its frames are read now. */
};

/* A sample's script frames, with their addresses: all or none. They last until the next call. */
const placed_script_list *scripts_frames(struct script_reader *scripts,
                                         struct script_request sample, uint64_t note_time,
                                         const struct unwind_result *stack);
