/* What a mapping holds, going by its name. Profiles keep the names that perf uses. */
#pragma once

#include <stdbool.h>

/* The kernel's mapping is this, then the symbol whose run-time address is the file offset. */
#define KERNEL_MAPPING_PREFIX "[kernel.kallsyms]"
#define GUEST_KERNEL_MAPPING_PREFIX "[guest.kernel.kallsyms]"

/* The recorder could not tell what was mapped there. */
#define MISSED_MAPPING "[missed]"

enum code_kind {
    CODE_FILE,          /* An executable or library; also a mapping with no name. */
    CODE_KERNEL,        /* Its addresses are the run-time ones. */
    CODE_KERNEL_MODULE, /* A .ko file, or "[name]". It starts at its load address. */
    CODE_KERNEL_OTHER,  /* BPF programs and trampolines, which no file holds. */
    CODE_GUEST,         /* A virtual machine's kernel or programs, or the hypervisor. */
    CODE_VDSO,          /* And the other pages that the kernel lends a process. */
    CODE_ANONYMOUS,     /* Generated code. */
    CODE_MISSED,
    CODE_SCRIPT, /* An interpreter's frames, which have lines and no addresses. */
};

/* Tells from a mapping's name. */
enum code_kind code_kind_of(const char *path);

static inline bool code_is_in_host_kernel(enum code_kind kind)
{
    return kind == CODE_KERNEL || kind == CODE_KERNEL_MODULE || kind == CODE_KERNEL_OTHER;
}
