/*
 * Recording: the one entry to this folder, besides doctor.h.
 *
 * record.c sets a run up and ends it, with the command (child.h), the target (target.h) and the
 * signals. In between, session.h runs rounds: events/ reads the kernel's buffers, tasks/ follows
 * processes and their binaries, stacks/ unwinds each sample, runtimes/ adds script frames,
 * waits/ counts the time off the CPU, and file/ writes the result. host/ knows what this machine
 * allows.
 */
#pragma once

#include "lib/base/vec.h"
#include "lib/unwind/stop.h"
#include "record/options.h"

/* Why a sample of an interpreter has only native frames. */
enum script_loss {
    SCRIPT_NO_LOSS,
    SCRIPT_NOT_WALKED,    /* That needs the BPF backend. */
    SCRIPT_NOT_UNWOUND,   /* Every runtime needs UNWIND_MODE_AUTO. */
    SCRIPT_NOT_YET_KNOWN, /* Its process or thread had only just started. */
    SCRIPT_CHANGING,
    SCRIPT_OTHER_THREAD, /* The runtime shows the frames of only one thread at a time. */
    SCRIPT_CODE_GONE,
    SCRIPT_FORBIDDEN,
    SCRIPT_LOSS_COUNT,
};

struct script_account {
    const char *runtime; /* The name of one that was sampled, or NULL. */
    uint64_t samples[SCRIPT_LOSS_COUNT];
    char *refusal; /* A sentence about an interpreter that we do not know, or NULL. */
};

struct wait_account {
    uint64_t nanos, nanos_without_stack;
    uint64_t forbidden_count; /* Threads that we could not look at. */
    uint64_t gap_count;       /* How often switches were dropped. */
};

struct record_result {
    enum backend backend;
    enum unwind_mode unwind;
    size_t stack_bytes; /* The most that a sample copied. */
    uint64_t duration, file_bytes;
    uint64_t sample_count, lost_count; /* Waits are not among them. */
    uint64_t stack_count;              /* Those that were read, for samples and for waits. */
    uint64_t clock_period, cpu_nanos;  /* Both 0 without a clock, and the second for whole CPUs. */
    uint64_t run_delay;                /* How long the first thread was ready, but had no CPU. */
    uint64_t clock_count;              /* That clock's samples, lost or not. */
    struct wait_account waits;
    uint64_t due_count; /* The samples that the target's CPU time is worth, or 0 if unknown. */
    bool was_detached;  /* The command used far more CPU time than the kernel let us watch. */
    bool has_contested_frames; /* Generated code is unnamed, as its addresses were reused. */
    char *ignored_map;         /* A sentence about a perf map that was not trusted, or NULL. */
    uint64_t left_out_nanos;   /* The CPU time of children that were running before -p attached. */
    bool has_unsampled_cpu;    /* One was plugged in that we had no events for. */
    bool was_short_of_descriptors;
    uint64_t outside_count;   /* Samples of tasks outside our PID namespace, which are left out. */
    uint64_t hidden_count;    /* Processes whose mappings could not be read. */
    uint64_t gap_count;       /* How often the kernel dropped news of mappings and tasks. */
    uint64_t throttle_count;  /* How often it paused the sampling. */
    struct stop_totals stops; /* With UNWIND_MODE_AUTO. Commonest first. */
    struct script_account scripts;
    int status; /* The command's, or 0 if there is none or the duration ended it. */
};

/*
 * Records until the target ends, the duration runs out, or SIGINT, SIGTERM or SIGHUP comes. It
 * forks and handles signals, so no other thread may be running. If sampling never starts, no file
 * is left; after that, the file keeps what was written, and the error says so.
 */
MUST_CHECK struct error *record_run(const struct record_options *options,
                                    struct record_result *result);

void record_result_deinit(struct record_result *result);

/* The set of runtimes with these names, where "auto" is all and "none" adds none. */
MUST_CHECK struct error *record_choose_runtimes(const text_list *names, unsigned *runtimes);

/* The words of the flags and of the recording's notes. */
const char *backend_name(enum backend backend);
const char *unwind_mode_name(enum unwind_mode mode);
