/* The running kernel and its CPUs. */
#pragma once

#include <sys/utsname.h>

#include "bpf/sampler.h"
#include "lib/base/vec.h"
#include "lib/unwind/unwind.h"

/* How one architecture's kernel keeps registers. */
struct register_map {
    struct register_layout layout;
    /* For each of perf's register numbers, its position in the layout. */
    uint8_t positions[SAMPLER_REGISTERS];
    const uint8_t *compat_positions; /* For a 32-bit process, if they differ. */
    /* perf's numbers for these two, in a native process and then in a 32-bit one. */
    uint8_t sp[2], pc[2];
};

typedef VEC(int) cpu_list;

struct host_platform {
    struct utsname names;                 /* `machine` is the kernel's, whatever our personality. */
    const struct register_map *registers; /* NULL where we know only frame pointers. */
    uint64_t register_mask;               /* What unwinding needs, in perf's numbering. */
    cpu_list cpus; /* Those that get events: the online ones, and those that may come online. */
    size_t online_count;
    uint64_t vector_size; /* In 64-bit words, as programs start with it; 0 without SVE. */
    int64_t clock_offset; /* What our time namespace adds to CLOCK_MONOTONIC. */
};

void platform_init(struct host_platform *platform);
void platform_deinit(struct host_platform *platform);

/* Whether a CPU has been plugged in that `cpus` did not foresee. */
bool platform_has_unlisted_cpu(const struct host_platform *platform);

/* Now, on the clock that stamps samples. */
uint64_t platform_time(const struct host_platform *platform);

/* Appends the CPUs of a list such as "0-3,8". False if it is not one. */
bool cpu_list_parse(const char *text, cpu_list *cpus);
