/* The recorded kernel's code: its image, its modules, and what it generates, such as BPF. */
#pragma once

#include "converter/replay/binaries.h"
#include "converter/replay/runtime_names.h"

/* Zeroed but for its first two fields, it is empty. */
struct recorded_kernel {
    struct recorded_binaries *binaries;
    struct name_store *store;

    struct region image; /* It may stretch over the modules, so it is looked in last. */
    struct address_space modules;
    struct runtime_names names;
};

void kernel_map(struct recorded_kernel *kernel, struct memory_mapping mapping, const char *path);
/* For a RECORD_KSYMBOL. False if it is too short. */
bool kernel_apply_symbol(struct recorded_kernel *kernel, const struct perf_record *record);
/* For a NOTE_SYMBOL. `module` is "" in the image. */
void kernel_note_symbol(struct recorded_kernel *kernel, struct jit_entry function,
                        const char *module);
void kernel_deinit(struct recorded_kernel *kernel);

/* The region of the host's kernel code at an address, or NULL. */
static inline const struct region *kernel_region(const struct recorded_kernel *kernel,
                                                 uint64_t address)
{
    const struct region *module = space_find(&kernel->modules, address);
    return module ? module : region_holds(&kernel->image, address) ? &kernel->image : NULL;
}
