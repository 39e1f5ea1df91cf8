/* What the converter knows of a process, beyond its name and its address space. */
#pragma once

#include "converter/replay/binaries.h"
#include "converter/replay/runtime_names.h"
#include "lib/space/tasks.h"

/* What `process->data` holds. It starts afresh on exec, but for the container and `former`. */
struct process_state {
    const char *container;
    struct recorded_binary *program;
    bool is_parents_program;
    const char *runtime; /* The path of a binary that generates code, or NULL. */
    struct runtime_names names;
    const char *noted_path, *noted_id; /* From NOTE_BINARY_ID, for the mapping that follows. */
    size_t inherited_bytes;
    /* The mappings from before exec, kept until the new program is seen to run. */
    struct address_space former;
};

static inline struct process_state *process_state_of(struct process *process)
{
    if (!process->data)
        process->data = NEW(struct process_state);
    return process->data;
}
