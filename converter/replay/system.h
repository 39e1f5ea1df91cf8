/* The recorded machine at the moment that the records have reached: its tasks and its code. */
#pragma once

#include "converter/replay/identify.h"
#include "converter/replay/runtime_names.h"
#include "lib/kernel/host_kallsyms.h"
#include "lib/space/tasks.h"

/* What `process->data` holds. It starts afresh on exec, but for the container and `former`. */
struct process_state {
    const char *container;
    struct recorded_binary *program;
    bool is_parents_program;
    struct runtime_names names;
    const char *noted_path, *noted_id; /* From NOTE_BINARY_ID, for the mapping that follows. */
    size_t inherited_bytes;
    /* The mappings from before exec, kept until the new program is seen to run. */
    struct address_space former;
};

struct recorded_system {
    const struct recording_facts *facts;
    const struct convert_options *options;
    struct recorded_binaries binaries;
    struct id_resolver resolver;
    struct name_store store;
    struct tasks tasks;
    uint32_t latest_pid; /* Of a mapping: the best guess for a sample that has no PID. */

    /* The kernel's own mapping may stretch over its modules, so it is looked in last. */
    struct region kernel;
    struct address_space modules;
    struct runtime_names kernel_names;
    bool has_kernel_samples;
    struct host_kallsyms host_kallsyms;

    struct map containers_by_cgroup; /* To pooled strings. */
    bool has_partial_mappings;
    uint64_t inherited_bytes;
};

/* The machine must not move afterwards. */
void system_init(struct recorded_system *system, const struct recording *recording,
                 const struct convert_options *options);

/* Ignores a record that says nothing of tasks or code. False if it is too short. */
bool system_apply(struct recorded_system *system, const struct perf_record *record);

struct process_state *system_state(struct process *process);

/* Drops `former`, once the new program has run. */
void system_finish_exec(struct recorded_system *system, struct process_state *state);

/* The region of host kernel code at an address, or NULL. */
static inline const struct region *system_kernel_region(const struct recorded_system *system,
                                                        uint64_t address)
{
    const struct region *module = space_find(&system->modules, address);
    const bool is_in_kernel = address >= system->kernel.start && address < system->kernel.end;
    return module ? module : is_in_kernel ? &system->kernel : NULL;
}

/* The container of a sample's cgroup, or NULL. */
const char *system_container(const struct recorded_system *system, uint64_t cgroup);

/* Whether the recording was made here. */
bool system_is_this_one(struct recorded_system *system);

/* Starts to read the names that kernel frames will need, if they are here. */
void system_expect_kernel_frames(struct recorded_system *system);

/* Ends every process, so that frames get the names that they were waiting for. */
void system_shut_down(struct recorded_system *system);

uint64_t system_memory(const struct recorded_system *system);
void system_deinit(struct recorded_system *system);
