/*
 * Prints why the kernel would not let the tests record, or nothing if it would. It shares no code
 * with perfport, whose own answer is among the things that are tested.
 */
#include <errno.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool opens_an_event(void)
{
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = 1000000,
                                    .disabled = 1};
    return syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) >= 0;
}

/* The program reads no bytes of memory, which is enough for a locked-down kernel to refuse it. */
static bool loads_a_program(void)
{
    static const struct bpf_insn code[] = {
        {BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_10},
        {BPF_ALU64 | BPF_ADD | BPF_K, .dst_reg = BPF_REG_1, .imm = -8},
        {BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_2},
        {BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_3},
        {BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel},
        {BPF_JMP | BPF_EXIT}};
    static union bpf_attr load = {.prog_type = BPF_PROG_TYPE_PERF_EVENT,
                                  .insn_cnt = sizeof code / sizeof *code};
    load.insns = (uintptr_t)code;
    load.license = (uintptr_t) "GPL";
    return syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load) >= 0;
}

static bool sees_kernel_addresses(void)
{
    FILE *symbols = fopen("/proc/kallsyms", "r");
    unsigned long long address = 0;
    while (symbols && !address && fscanf(symbols, "%llx%*[^\n]", &address) == 1)
        continue;
    return address;
}

int main(void)
{
    if (!opens_an_event())
        printf("the kernel refuses a perf event: %s\n", strerror(errno));
    else if (!loads_a_program())
        printf("the kernel refuses a BPF program: %s\n", strerror(errno));
    else if (!sees_kernel_addresses())
        puts("/proc/kallsyms shows no addresses");
    return 0;
}
