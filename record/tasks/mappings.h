/* A tracked process's address space, kept in step with what a reader of the recording will see. */
#pragma once

#include "record/tasks/tracker.h"

/* Opens what a CHANGE_MAP maps. `*jitdump_fd` is set if that is a jitdump, and else -1. */
struct live_binary *mappings_open(struct tracker *tracker, const struct task_change *change,
                                  int *jitdump_fd);

/* Maps the binary as the change says, at the tracker's time. Takes the descriptor. */
void mappings_add(struct tracker *tracker, struct process *process,
                  const struct task_change *change, struct live_binary *binary, int jitdump_fd);
/* Says that we cannot tell what is at these addresses. */
void mappings_miss(struct tracker *tracker, struct process *process, uint64_t start, uint64_t end);
/* Before a sample: maps the binaries whose contents have become sure by now. */
void mappings_confirm(struct tracker *tracker, struct process *process);

/* Notes the name of a frame of generated code in the sample in hand. */
void mappings_note_generated(struct tracker *tracker, struct process *process, uint64_t address);
