#include "record/waits/blocked_thread.h"

#include <sys/uio.h>

#include "record/host/proc.h"
#include "record/tasks/kernel_names.h"

/* No page is smaller, and a read may fail whole if any of its pages is absent. */
#define PIECE_BYTES 4096
#define MOST_PIECES 257

static char *read_own_file(struct sample_id origin, const char *name)
{
    AUTO_FREE char *path = xasprintf("task/%u/%s", origin.tid, name);
    return proc_read_of(origin.pid, path);
}

static enum wait_state read_state(struct sample_id origin)
{
    AUTO_FREE char *stat = read_own_file(origin, "stat");
    /* The name comes before, in parentheses, and may hold anything. */
    const char *end = stat ? strrchr(stat, ')') : NULL;
    if (!end || strlen(end) < strlen(") S") || strchr("RZX", end[2]))
        return WAIT_STATE_UNKNOWN;
    AUTO_FREE char *place = end[2] == 'D' ? read_own_file(origin, "wchan") : NULL;
    return place && kernel_function_waits_for_io(place) ? WAIT_FOR_IO : WAIT_SLEEPING;
}

static void copy_stack(uint32_t tid, uint64_t sp, size_t size, byte_buffer *stack)
{
    struct iovec theirs[MOST_PIECES];
    size_t count = 0, done = 0;
    for (; done < size && count < MOST_PIECES; done += theirs[count++].iov_len)
        theirs[count] =
            (struct iovec){(void *)(uintptr_t)(sp + done),
                           MIN_OF(PIECE_BYTES - (size_t)((sp + done) % PIECE_BYTES), size - done)};
    stack->count = 0;
    vec_reserve(stack, done);
    const struct iovec ours = {stack->items, done};
    const ssize_t copied =
        sp <= UINTPTR_MAX ? process_vm_readv((pid_t)tid, &ours, 1, theirs, count, 0) : 0;
    stack->count = (size_t)MAX_OF(copied, 0);
}

static void describe(struct blocked_thread *blocked, const struct register_map *map,
                     struct sample_id origin, uint64_t sp, uint64_t pc)
{
    /* A 64-bit program's stacks are never this low. */
    const bool is_32_bit = sp <= UINT32_MAX;
    const uint8_t sp_number = map->sp[is_32_bit], pc_number = map->pc[is_32_bit];
    blocked->registers[sp_number > pc_number] = sp;
    blocked->registers[sp_number < pc_number] = pc;
    blocked->sample = (struct live_sample){
        {origin, pc, .abi = is_32_bit ? REGISTER_ABI_32 : REGISTER_ABI_64,
         .registers = blocked->registers,
         .stack = cursor_over(blocked->stack.items, blocked->stack.count, HOST_IS_BIG_ENDIAN)},
        .few_registers = UINT64_C(1) << sp_number | UINT64_C(1) << pc_number};
}

enum thread_look blocked_thread_read(struct blocked_thread *blocked,
                                     const struct host_platform *platform, struct sample_id origin,
                                     size_t stack_bytes)
{
    blocked->state = read_state(origin);
    if (blocked->state == WAIT_STATE_UNKNOWN)
        return LOOK_NOT_WAITING;
    AUTO_FREE char *call = read_own_file(origin, "syscall");
    if (!call || !platform->registers)
        return LOOK_FORBIDDEN;
    /* It is "running", or ends in the two registers. */
    SCOPED(text_list_deinit) text_list words = {0};
    call[strcspn(call, "\n")] = '\0';
    text_list_split(&words, call, ' ');
    uint64_t sp, pc;
    if (words.count < 3 || !text_parse_hex(words.items[words.count - 2], &sp) ||
        !text_parse_hex(words.items[words.count - 1], &pc) || !pc)
        return LOOK_NOT_WAITING;
    copy_stack(origin.tid, sp, stack_bytes, &blocked->stack);
    describe(blocked, platform->registers, origin, sp, pc);
    return LOOK_HAS_STACK;
}

void blocked_thread_deinit(struct blocked_thread *blocked)
{
    vec_free(&blocked->stack);
}
