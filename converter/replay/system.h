/* The recorded system at the moment that the records have reached: its tasks, and their code. */
#pragma once

#include "converter/replay/code.h"
#include "converter/replay/stream.h"
#include "lib/perfdata/sample.h"

struct recorded_system;

struct recorded_system *system_create(const struct recording *recording,
                                      const struct replay_options *options,
                                      struct replay_account *account);
void system_destroy(struct recorded_system *system);
struct recorded_code *system_code(struct recorded_system *system);

/* Ignores a record that says nothing of tasks or code. False if it is too short. */
bool system_apply(struct recorded_system *system, const struct perf_record *record);

/* It lasts until the next record is applied. */
struct thread *system_sampled_thread(struct recorded_system *system,
                                     const struct recorded_event *event,
                                     const struct perf_sample *sample);
/* `cgroup` is the sample's, or 0. */
struct sample_task system_describe_task(const struct recorded_system *system,
                                        const struct thread *thread, uint64_t cgroup);
/* Learns from a sample that is kept, before its stack is built. */
void system_note_sample(struct recorded_system *system, struct process *process,
                        enum cpu_mode mode);

/* Ends every process, so that frames get the names that they were waiting for. */
void system_shut_down(struct recorded_system *system);
/* From the recording's own kallsyms, and then from the running kernel's. */
void system_name_kernel(struct recorded_system *system, struct profile *profile);
/* Whether a thread is reading the running kernel's symbols just now. */
bool system_is_loading_kallsyms(const struct recorded_system *system);
uint64_t system_memory(const struct recorded_system *system);
