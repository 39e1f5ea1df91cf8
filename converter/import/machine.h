/* The recorded machine at the moment that the records have reached: its tasks and its code. */
#pragma once

#include "converter/import/identify.h"
#include "converter/import/runtime_names.h"
#include "lib/names/host_kernel.h"
#include "lib/space/tasks.h"

/* What `process->data` holds. It starts afresh on exec, but for the container and `former`. */
struct process_state {
    const char *container;
    struct binary *program;
    bool is_parents_program;
    struct runtime_names names;
    const char *noted_path, *noted_id; /* From NOTE_BINARY_ID, for the mapping that follows. */
    size_t inherited_bytes;
    /* The mappings from before exec, kept until the new program is seen to run. */
    struct space former;
};

struct machine {
    const struct facts *facts;
    const struct convert_options *options;
    struct binaries binaries;
    struct identifier identifier;
    struct name_store store;
    struct tasks tasks;
    uint32_t latest_pid; /* Of a mapping: the best guess for a sample that has no PID. */

    /* The kernel's own mapping may stretch over its modules, so it is looked in last. */
    struct region kernel;
    struct space modules;
    struct runtime_names kernel_names;
    bool has_kernel_samples;
    struct host_kallsyms host_kallsyms;

    struct map containers_by_cgroup; /* To pooled strings. */
    bool has_partial_mappings;
    uint64_t inherited_bytes;
};

/* The machine must not move afterwards. */
void machine_init(struct machine *machine, const struct recording *recording,
                  const struct convert_options *options);

/* Ignores a record that says nothing of tasks or code. False if it is too short. */
bool machine_apply(struct machine *machine, const struct record *record);

struct process_state *machine_state(struct process *process);

/* Drops `former`, once the new program has run. */
void machine_finish_exec(struct machine *machine, struct process_state *state);

/* The region of host kernel code at an address, or NULL. */
static inline const struct region *machine_kernel_region(const struct machine *machine,
                                                         uint64_t address)
{
    const struct region *module = space_find(&machine->modules, address);
    const bool is_in_kernel = address >= machine->kernel.start && address < machine->kernel.end;
    return module ? module : is_in_kernel ? &machine->kernel : NULL;
}

/* The container of a sample's cgroup, or NULL. */
const char *machine_container(const struct machine *machine, uint64_t cgroup);

/* Whether the recording was made here. */
bool machine_is_this_one(struct machine *machine);

/* Starts to read the names that kernel frames will need, if they are here. */
void machine_expect_kernel_frames(struct machine *machine);

/* Ends every process, so that frames get the names that they were waiting for. */
void machine_shut_down(struct machine *machine);

uint64_t machine_memory(const struct machine *machine);
void machine_deinit(struct machine *machine);
