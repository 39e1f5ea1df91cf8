#include "record/host/platform.h"

#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "record/host/proc.h"

#define HIGHEST_CPU 65535
#define SPARE_CPUS 4

/* From each architecture's asm/ptrace.h and asm/perf_regs.h. */
static const struct register_map x86_64_registers = {
    .layout = {.word_size = 8,
               .count = 21,
               .pc = 16,
               .sp = 19,
               .compat_sp = 19,
               .status = 17, /* The code segment. */
               .go_g = 1,    /* r14, since Go 1.17. */
               .user_mask = 3,
               .user_status = 3,
               .compat_mask = 0xffff,
               .compat_status = 0x23},
    .positions = {10, 5, 11, 12, 13, 14, 4, 19, 16, 18, 17, 20, [16] = 9, 8, 7, 6, 3, 2, 1, 0},
    .sp = {7, 7},
    .pc = {8, 8},
};

static const struct register_map i386_registers = {
    .layout = {.word_size = 4,
               .count = 17,
               .pc = 12,
               .sp = 15,
               .status = 13,
               .user_mask = 3,
               .user_status = 3},
    .positions = {6, 0, 1, 2, 3, 4, 5, 15, 12, 14, 13, 16},
    .sp = {7, 7},
    .pc = {8, 8},
};

/* perf gives the program counter in its Arm place too, and the other two in their arm64 places. */
static const uint8_t arm64_compat_positions[SAMPLER_REGISTERS] = {
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 32, [30] = 14, 13, 32};

static const struct register_map arm64_registers = {
    .layout = {.word_size = 8,
               .count = 34,
               .pc = 32,
               .sp = 31,
               .compat_sp = 13,
               .status = 33,
               .go_g = 28,
               .compat_go_g = 10,
               .user_mask = 0xf,
               .compat_mask = 0x10,
               .compat_status = 0x10},
    .positions = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                  17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32},
    .compat_positions = arm64_compat_positions,
    .sp = {31, 13},
    .pc = {32, 15},
};

static const struct register_map arm_registers = {
    .layout = {.word_size = 4,
               .count = 18,
               .pc = 15,
               .sp = 13,
               .status = 16,
               .go_g = 10,
               .user_mask = 0xf},
    .positions = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
    .sp = {13, 13},
    .pc = {15, 15},
};

static const struct register_map *register_map_of(const char *name)
{
    if (text_equals(name, "x86_64"))
        return &x86_64_registers;
    if (name[0] == 'i' && text_ends_with(name, "86"))
        return &i386_registers;
    if (text_equals(name, "aarch64"))
        return &arm64_registers;
    return text_starts_with(name, "arm") ? &arm_registers : NULL;
}

static uint64_t register_mask_of(const char *name, bool is_32_bit)
{
    const struct arch *arch = arch_find(name, is_32_bit);
    return arch ? arch_register_mask(arch) : 0;
}

/* Under linux32, uname gives the name of the kernel's 32-bit relative. */
static void undo_personality(struct utsname *names)
{
    AUTO_FREE char *stated = proc_read_line("/proc/sys/kernel/arch");
    const char *name = stated ? stated : text_equals(names->machine, "armv8l") ? "aarch64" : NULL;
    if (name)
        (void)snprintf(names->machine, sizeof names->machine, "%s", name);
}

bool cpu_list_parse(const char *text, cpu_list *cpus)
{
    SCOPED(text_list_deinit) text_list ranges = {0};
    text_list_split(&ranges, text, ',');
    vec_each (range, &ranges) {
        char *dash = strchr(*range, '-');
        if (dash)
            *dash = '\0';
        uint64_t first, last;
        if (!text_parse_decimal(*range, &first) ||
            !text_parse_decimal(dash ? dash + 1 : *range, &last) || last > HIGHEST_CPU)
            return false;
        for (uint64_t cpu = first; cpu <= last; cpu++)
            vec_push(cpus, (int)cpu);
    }
    return cpus->count > 0;
}

/* Empty if it cannot be read. */
static cpu_list read_cpus(const char *state)
{
    AUTO_FREE char *path = xasprintf("/sys/devices/system/cpu/%s", state);
    AUTO_FREE char *text = proc_read_line(path);
    cpu_list cpus = {0};
    if (text && !cpu_list_parse(text, &cpus))
        cpus.count = 0;
    return cpus;
}

/* A virtual machine may call hundreds of CPUs possible, and each one that is listed costs us. */
static void list_cpus(struct host_platform *platform)
{
    AUTO_VEC cpu_list online = read_cpus("online");
    platform->cpus = read_cpus("possible");
    if (platform->cpus.count > 2 * online.count + SPARE_CPUS) {
        vec_free(&platform->cpus);
        platform->cpus = read_cpus("present");
    }
    if (!platform->cpus.count) {
        const long count = sysconf(_SC_NPROCESSORS_CONF);
        for (int cpu = 0; cpu < MAX_OF(count, 1); cpu++)
            vec_push(&platform->cpus, cpu);
    }
    platform->online_count = online.count ? online.count : platform->cpus.count;
}

bool platform_has_unlisted_cpu(const struct host_platform *platform)
{
    AUTO_VEC cpu_list online = read_cpus("online");
    return online.count && *vec_last(&online) > *vec_last(&platform->cpus);
}

/* Only hardware events may ask for the register VG, and pt_regs lacks it, so ours stands in. */
static uint64_t own_vector_size(void)
{
    const int setting = prctl(PR_SVE_GET_VL, 0, 0, 0, 0);
    return setting < 0 ? 0 : (uint64_t)(setting & PR_SVE_VL_LEN_MASK) / sizeof(uint64_t);
}

void platform_init(struct host_platform *platform)
{
    *platform = (struct host_platform){.clock_offset = proc_clock_offset(0)};
    uname(&platform->names);
    undo_personality(&platform->names);
    list_cpus(platform);
    const char *name = platform->names.machine;
    platform->registers = register_map_of(name);
    if (!platform->registers)
        return;
    platform->vector_size = own_vector_size();
    platform->register_mask = register_mask_of(name, true);
    if (platform->registers->layout.word_size == sizeof(uint64_t))
        platform->register_mask |= register_mask_of(name, false);
}

void platform_deinit(struct host_platform *platform)
{
    vec_free(&platform->cpus);
}

uint64_t platform_time(const struct host_platform *platform)
{
    return clock_nanos(CLOCK_MONOTONIC) - (uint64_t)platform->clock_offset;
}
