/*
 * Runs for each sample, and copies out what the recorder needs to unwind. A
 * sample that it cannot describe goes back to the perf event, which writes it to its own ring.
 */
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "bpf/draft.h"
#include "bpf/go_stacks.h"
#include "bpf/script_walk.h"
#include "bpf/wait_choice.h"

/* The kernel keeps the helpers that read memory and stacks for programs under the GPL. */
const char licence[] SEC("license") = "Dual BSD/GPL";

/* A large buffer that was never written leaves unreadable pages in the middle of a stack. */
#define USUAL_GAP_BYTES PIECE_BYTES
/* An end that is further than this beyond the longest copy is some other stack's. */
#define NEAR_END_BYTES (16 * PIECE_BYTES)

enum sample_outcome {
    SAMPLE_TAKEN = 0,
    LEFT_TO_PERF = 1,
};

/* One for each CPU. A per-CPU map cannot hold values this large. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct draft));
} drafts SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} samples SEC(".maps");

/* By event. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, SAMPLER_EVENTS + 1);
    __type(key, __u32);
    __type(value, __u64);
} losses SEC(".maps");

/* For a thread's ID, the address where the recorder has found its stack to end. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, SAMPLER_KNOWN_THREADS);
    __type(key, __u32);
    __type(value, __u64);
} stack_ends SEC(".maps");

/* By enum sampler_stage. */
struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
    __uint(max_entries, STAGE_COUNT);
    __type(key, __u32);
    __type(value, __u32);
} stages SEC(".maps");

/* The helper knows only tasks that are directly in the namespace, and not those nested below. */
static __always_inline bool identify_task(struct sampler_record *record)
{
    struct bpf_pidns_info ids = {0};
    if (!settings.pid_namespace_inode) {
        const __u64 both = bpf_get_current_pid_tgid();
        ids = (struct bpf_pidns_info){.pid = (__u32)both, .tgid = both >> 32};
    } else if (bpf_get_ns_current_pid_tgid(settings.pid_namespace_device,
                                           settings.pid_namespace_inode, &ids, sizeof ids)) {
        return false;
    }
    record->pid = ids.tgid;
    record->tid = ids.pid;
    return true;
}

/* The verifier wants each read of the context to be one word, at a constant offset. */
static __always_inline void read_interrupted_registers(const void *context, __u64 *registers)
{
    if (settings.layout.word_size == sizeof(__u64)) {
#pragma unroll
        for (__u32 i = 0; i < SAMPLER_REGISTERS; i++)
            if (i < settings.layout.count)
                registers[i] = ((const volatile __u64 *)context)[i];
    } else {
#pragma unroll
        for (__u32 i = 0; i < SAMPLER_REGISTERS; i++)
            if (i < settings.layout.count)
                registers[i] = ((const volatile __u32 *)context)[i];
    }
}

/* What the process had when it entered the kernel. This needs BTF, and a 64-bit kernel. */
static __always_inline bool read_task_registers(__u64 *registers)
{
    const void *saved = (const void *)bpf_task_pt_regs(bpf_get_current_task_btf());
    return !bpf_probe_read_kernel(registers, settings.layout.count * sizeof *registers, saved);
}

static __always_inline bool are_user_registers(const __u64 *registers)
{
    const __u64 status = registers[settings.layout.status];
    return (status & settings.layout.user_mask) == settings.layout.user_status;
}

static __always_inline bool are_compat_registers(const __u64 *registers)
{
    const __u64 status = registers[settings.layout.status];
    return settings.layout.compat_mask &&
           (status & settings.layout.compat_mask) == settings.layout.compat_status;
}

/* Where the recorder has found this stack to end, or 0. */
static __always_inline __u64 learned_end(const struct sampler_record *record, __u64 sp)
{
    const __u64 *end = bpf_map_lookup_elem(&stack_ends, &record->tid);
    return end && *end - sp - 1 < SAMPLER_STACK_BYTES + NEAR_END_BYTES ? *end : 0;
}

/* Reads a page at a time, up to `end` or, for 0, until memory ends. A failed read is zeros. */
static __always_inline void copy_stack(struct draft *draft, __u64 sp, __u64 end)
{
    struct sampler_record *record = &draft->record;
    draft->widest_gap = end ? SAMPLER_STACK_BYTES : USUAL_GAP_BYTES;
    draft->wanted = end && end - sp < settings.stack_bytes ? end - sp : settings.stack_bytes;

    __u64 first = PIECE_BYTES - (sp & (PIECE_BYTES - 1));
    barrier_var(first); /* Rearranged, its bounds would be lost on the verifier. */
    if (!bpf_probe_read_user(draft->user, first, (const void *)sp))
        record->user_bytes = first;
    for (__u64 done = 0; done < SAMPLER_STACK_BYTES; done += PIECE_BYTES) {
        __u64 offset = first + done;
        barrier_var(offset);
        if (offset >= draft->wanted || offset - record->user_bytes > draft->widest_gap)
            break;
        if (!bpf_probe_read_user(draft->user + offset, PIECE_BYTES, (const void *)(sp + offset)))
            record->user_bytes = offset + PIECE_BYTES;
    }
    if (record->user_bytes > draft->wanted)
        record->user_bytes = draft->wanted;
}

static __always_inline void copy_stacks(struct draft *draft, __u64 sp, __u64 g_register,
                                        bool is_32_bit)
{
    __u64 end = settings.joins_go_stacks ? find_go_stacks(draft, sp, g_register, is_32_bit) : 0;
    if (!(draft->record.flags & SAMPLER_KNOWS_END)) {
        const __u64 learned = learned_end(&draft->record, sp);
        end = learned > end ? learned : end;
    }
    copy_stack(draft, sp, end);
    if (settings.joins_go_stacks)
        copy_waiting_goroutine(draft, is_32_bit);
}

static __always_inline __u64 go_register(const __u64 *registers, __u32 position)
{
    return position ? registers[position] : 0;
}

static __always_inline void copy_user_state(struct draft *draft)
{
    struct sampler_record *record = &draft->record;
    /* A kernel thread never was in user space. */
    if (!are_user_registers(record->registers) || !record->registers[settings.layout.pc])
        return;
    record->flags |= SAMPLER_HAS_REGISTERS;
    __u64 sp = record->registers[settings.layout.sp];
    __u64 g = go_register(record->registers, settings.layout.go_g);
    const bool is_compat = are_compat_registers(record->registers);
    if (is_compat) {
        record->flags |= SAMPLER_IS_COMPAT;
        sp = (__u32)record->registers[settings.layout.compat_sp];
        g = (__u32)go_register(record->registers, settings.layout.compat_go_g);
    }
    copy_stacks(draft, sp, g, is_compat || settings.layout.word_size == sizeof(__u32));
}

static __always_inline __u32 walk_chain(void *context, void *chain, __u64 flags)
{
    const int bytes = bpf_get_stack(context, chain, SAMPLER_CHAIN_FRAMES * sizeof(__u64), flags);
    return bytes > 0 ? bytes : 0;
}

/* Frame pointers may lead on where the copy ends. Their chain takes the room that is left. */
static __always_inline void walk_user_chain(void *context, struct sampler_record *record)
{
    __u64 used = record->kernel_bytes;
    barrier_var(used);
    used &= 0x3f8;
    __u64 room = sizeof record->kernel_chain - used;
    barrier_var(room);
    const int bytes =
        bpf_get_stack(context, (__u8 *)record->kernel_chain + used, room & 0x3f8, BPF_F_USER_STACK);
    record->chain_bytes = bytes > 0 ? bytes : 0;
}

static __always_inline void submit(struct draft *draft)
{
    __u64 size = sizeof draft->record + draft->record.user_bytes + draft->record.goroutine_bytes;
    if (size > sizeof *draft)
        size = sizeof *draft;
    /* A wakeup costs more than a sample, so the recorder takes them in batches. */
    const __u64 waiting = bpf_ringbuf_query(&samples, BPF_RB_AVAIL_DATA);
    const __u64 wakeup = waiting >= settings.wakeup_bytes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
    if (!bpf_ringbuf_output(&samples, draft, size, wakeup))
        return;
    __u64 *lost = bpf_map_lookup_elem(&losses, &draft->record.event);
    if (lost)
        ++*lost;
}

SEC("perf_event")
int perfport_sample(void *context)
{
    const __u32 cpu = bpf_get_smp_processor_id();
    struct draft *draft = bpf_map_lookup_elem(&drafts, &cpu);
    if (!draft || !identify_task(&draft->record))
        return LEFT_TO_PERF;
    struct sampler_record *record = &draft->record;
    record->time = settings.walks_scripts ? draft->script.record.time : bpf_ktime_get_ns();
    record->cpu = cpu;
    record->flags = record->kernel_bytes = record->user_bytes = 0;
    record->goroutine_bytes = 0;
    read_interrupted_registers(context, record->registers);
    record->address = record->registers[settings.layout.pc];

    if (!are_user_registers(record->registers)) {
        if (settings.stack_bytes &&
            !(settings.reads_task_registers && read_task_registers(record->registers)))
            return LEFT_TO_PERF;
        record->flags |= SAMPLER_IN_KERNEL;
        record->kernel_bytes = walk_chain(context, record->kernel_chain, 0);
    }
    if (settings.stack_bytes) {
        walk_user_chain(context, record);
        copy_user_state(draft);
    } else {
        record->user_bytes = walk_chain(context, draft->user, BPF_F_USER_STACK);
    }
    submit(draft);
    return SAMPLE_TAKEN;
}

/* If it finds no room, its sample has native frames only. */
static __always_inline void submit_script(struct script_draft *walk)
{
    struct script_record *record = &walk->record;
    __u64 size = *(volatile __u32 *)&record->count * sizeof *record->frames +
                 (sizeof *record - sizeof record->frames);
    barrier_var(size);
    if (size <= sizeof *record)
        bpf_ringbuf_output(&samples, record, size,
                           walk->news ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* It calls itself, since Linux 5.10 takes minutes on a small device to verify one long loop. */
SEC("perf_event")
int perfport_walk(void *context)
{
    const __u32 cpu = bpf_get_smp_processor_id();
    struct draft *draft = bpf_map_lookup_elem(&drafts, &cpu);
    if (!draft)
        return LEFT_TO_PERF;
    if (continue_walk(&draft->script))
        bpf_tail_call(context, &stages, STAGE_WALK);
    else
        submit_script(&draft->script);
    bpf_tail_call(context, &stages, STAGE_SAMPLE);
    return LEFT_TO_PERF;
}

/* Attached in place of perfport_sample when interpreters' frames are wanted. */
SEC("perf_event")
int perfport_begin(void *context)
{
    const __u32 cpu = bpf_get_smp_processor_id();
    struct draft *draft = bpf_map_lookup_elem(&drafts, &cpu);
    if (!draft || !identify_task(&draft->record))
        return LEFT_TO_PERF;
    struct script_record *record = &draft->script.record;
    record->time = bpf_ktime_get_ns();
    record->pid = draft->record.pid;
    record->tid = draft->record.tid;
    record->cpu = cpu;
    record->event = draft->record.event;
    record->flags = SAMPLER_IS_SCRIPT;
    bpf_tail_call(context, &stages, begin_walk(&draft->script) ? STAGE_WALK : STAGE_SAMPLE);
    return LEFT_TO_PERF;
}

/* It follows the registers, and the verifier wants a constant offset. */
static __always_inline __u64 read_period(const void *context)
{
    __u64 period = 0;
#pragma unroll
    for (__u32 offset = 0; offset <= SAMPLER_REGISTERS * sizeof(__u64); offset += sizeof(__u32))
        if (offset == settings.layout.count * settings.layout.word_size)
            period = *(const volatile __u64 *)((const __u8 *)context + offset);
    return period;
}

static __always_inline int enter(void *context, __u32 event)
{
    const __u32 cpu = bpf_get_smp_processor_id();
    struct draft *draft = bpf_map_lookup_elem(&drafts, &cpu);
    if (!draft)
        return LEFT_TO_PERF;
    draft->record.event = event;
    draft->record.period = read_period(context);
    bpf_tail_call(context, &stages, STAGE_FIRST);
    return LEFT_TO_PERF;
}

/* Before Linux 5.15 a program cannot ask which event it runs for, so each event has its own. */
#define EVENT_ENTRY(number)                                                                        \
    SEC("perf_event") int perfport_event##number(void *context)                                    \
    {                                                                                              \
        return enter(context, number);                                                             \
    }
EVENT_ENTRY(0)
EVENT_ENTRY(1)
EVENT_ENTRY(2)
EVENT_ENTRY(3)
EVENT_ENTRY(4)
EVENT_ENTRY(5)
EVENT_ENTRY(6)
EVENT_ENTRY(7)

/* A wait's time is counted even without its stack, so it leaves half the ring to other samples. */
SEC("perf_event")
int perfport_wait(void *context)
{
    if (!wait_is_chosen() ||
        bpf_ringbuf_query(&samples, BPF_RB_AVAIL_DATA) >= 2 * (__u64)settings.wakeup_bytes)
        return SAMPLE_TAKEN;
    return enter(context, settings.wait_event);
}
