#include "record/waits/waits.h"

#include "lib/base/clock.h"
#include "lib/base/hash.h"
#include "record/waits/kept_stack.h"

/* Each class of lengths is half an octave, from about a microsecond to about 16 ms. */
#define SHORTEST_CLASS_BITS 10
#define LENGTH_CLASSES 28
/* How long a thread is kept off the CPU says nothing of where it was, so those waits are one class.
 */
#define PREEMPTED_CLASS LENGTH_CLASSES
/* At the end, a class that never had a stack takes that of one this near. */
#define NEAR_CLASSES 3
#define CREDITS 32
#define LOOK_INTERVAL (5 * NANOS_PER_MILLI)
#define LOOK_BUDGET (2 * NANOS_PER_MILLI)
/* A younger wait would probably be over before we had read its stack. */
#define AGE_WORTH_A_LOOK NANOS_PER_MILLI
/* A wait that goes on is written at this age, and again each time it has grown by this share. */
#define SHORTEST_SAVED (300 * NANOS_PER_MILLI)
#define SAVED_SHARE 4

enum thread_phase {
    PHASE_RUNNING,
    PHASE_UNSEEN, /* It may have been waiting since `since`. */
    PHASE_BLOCKED,
    PHASE_PREEMPTED,
};

struct wait_class {
    uint64_t debt;
    struct kept_stack *last; /* That of its latest wait that had one, or NULL. */
};

struct waiting_thread {
    struct sample_id origin;
    enum thread_phase phase;
    uint64_t resumed, since, written_until;
    bool is_unread; /* It is in the tracker's list. */

    /* For the wait in progress or, while the thread runs, the one that is about to begin. */
    struct kept_stack *stack; /* Or NULL. */
    struct kept_stack
        *better; /* From /proc, until the switches show that it can take that one's place. */

    struct wait_class classes[PREEMPTED_CLASS + 1];
    /* The part of a period that each recent stack has yet to be written with. */
    struct stack_credit {
        uint32_t hash;
        uint64_t nanos;
    } credits[CREDITS];
};

static void thread_destroy(struct waiting_thread *thread)
{
    for (size_t i = 0; i < COUNT_OF(thread->classes); i++)
        free(thread->classes[i].last);
    free(thread->stack);
    free(thread->better);
    free(thread);
}

static struct waiting_thread *thread_of(struct wait_tracker *waits, struct sample_id origin)
{
    struct waiting_thread *thread = map_get(&waits->threads, origin.tid);
    if (!thread)
        map_put(&waits->threads, origin.tid, thread = NEW(struct waiting_thread));
    thread->origin = origin;
    return thread;
}

/* It changes when any address may have come to mean other code. 0 where that happens unannounced.
 */
static uint64_t epoch_of(const struct wait_tracker *waits, uint32_t pid)
{
    const struct tracker *tracker = waits->stacks->tracker;
    const struct process *process = map_get(&tracker->tasks.processes, pid);
    const struct tracked_process *tracked = process ? process->data : NULL;
    return tracked && !tracked->jit ? 1 + tracker->applied_map_count + tracker->gaps.count : 0;
}

static struct kept_stack *read_stack(struct wait_tracker *waits, const struct live_sample *sample)
{
    const uint64_t mask = waits->stacks->platform->register_mask;
    struct kept_stack *stack =
        kept_stack_create(stacks_read(waits->stacks, sample), (size_t)__builtin_popcountll(mask));
    stack->epoch = epoch_of(waits, sample->fields.origin.pid);
    stack->flaws = waits->stacks->flaws;
    return stack;
}

/* For one of two readings of a wait. `stack` may be NULL. */
static void discard(struct wait_tracker *waits, struct kept_stack *stack)
{
    if (stack)
        stacks_discard(waits->stacks, stack->flaws);
    free(stack);
}

/* The thread was still waiting at `time`. */
static void confirm_stack(struct wait_tracker *waits, struct waiting_thread *thread, uint64_t time)
{
    if (!thread->better || thread->better->time > time)
        return;
    discard(waits, thread->stack);
    thread->stack = TAKE(thread->better);
}

/* A look may do better: it reads past untouched pages, and finds a new thread's script frames. */
static bool needs_look(const struct waiting_thread *thread)
{
    return (thread->phase == PHASE_BLOCKED || thread->phase == PHASE_UNSEEN) &&
           (!thread->stack || stack_flaws_count(thread->stack->flaws));
}

/* `stack` may be NULL. */
static void write_wait(struct wait_tracker *waits, const struct waiting_thread *thread,
                       const struct kept_stack *stack, uint64_t nanos)
{
    if (!nanos)
        return;
    struct emitted_sample sample = stack ? stack->fields : (struct emitted_sample){0};
    const enum wait_state state = thread->phase == PHASE_PREEMPTED ? WAIT_RUNNABLE
                                  : stack                          ? stack->state
                                                                   : WAIT_SLEEPING;
    sample.origin = thread->origin;
    sample.origin.time = waits->stacks->tracker->time;
    sample.period = nanos;
    sample.note |= state << SAMPLE_NOTE_STATE_SHIFT;
    waits->account.nanos += nanos;
    waits->account.nanos_without_stack += stack ? 0 : nanos;
    waits->write(waits->context, &sample);
}

/* A sum starts at a random part of a period, so that dropping what is left of it biases nothing. */
static uint64_t random_start(struct wait_tracker *waits)
{
    return hash_pair(waits->stacks->tracker->time, waits->random_count++) % waits->period;
}

static uint64_t *credit_of(struct wait_tracker *waits, struct waiting_thread *thread)
{
    const struct emitted_sample *fields = &thread->stack->fields;
    const size_t count = fields->kernel_chain.count + fields->user_chain.count;
    const uint32_t hash = hash_bytes(thread->stack->copies, count * sizeof(uint64_t),
                                     fields->stack.left << 2 | thread->phase) |
                          1;
    struct stack_credit *credit = &thread->credits[hash / 2 % CREDITS];
    if (credit->hash != hash)
        *credit = (struct stack_credit){hash, random_start(waits)};
    return &credit->nanos;
}

static uint64_t take_whole_periods(const struct wait_tracker *waits, uint64_t *sum)
{
    const uint64_t whole = *sum - *sum % waits->period;
    *sum -= whole;
    return whole;
}

/* NULL for a wait so long that giving it another's stack could mislead. */
static struct wait_class *class_of(struct waiting_thread *thread, uint64_t length)
{
    const uint64_t units = MAX_OF(length >> (SHORTEST_CLASS_BITS - 1), 2);
    const int octave = 62 - __builtin_clzll(units);
    const size_t position = 2 * (size_t)octave + (units >> octave & 1);
    if (thread->phase == PHASE_PREEMPTED)
        return &thread->classes[PREEMPTED_CLASS];
    return position < LENGTH_CLASSES ? &thread->classes[position] : NULL;
}

static void end_wait(struct wait_tracker *waits, struct waiting_thread *thread, uint64_t time)
{
    const uint64_t unwritten = time - MIN_OF(thread->written_until, time);
    struct wait_class *class = class_of(thread, time - MIN_OF(thread->since, time));
    confirm_stack(waits, thread, time);
    const struct kept_stack *stack = thread->stack;
    if (!class) {
        write_wait(waits, thread, stack, unwritten);
    } else if (!stack) {
        class->debt += unwritten;
    } else {
        const uint64_t exact = unwritten > waits->period ? unwritten : 0;
        uint64_t *credit = credit_of(waits, thread);
        *credit += class->debt + unwritten - exact;
        write_wait(waits, thread, stack, exact + take_whole_periods(waits, credit));
        free(class->last);
        *class = (struct wait_class){.last = TAKE(thread->stack)};
    }
}

static void set_running(struct waiting_thread *thread, uint64_t time)
{
    thread->phase = PHASE_RUNNING;
    thread->resumed = thread->since = time;
    free(TAKE(thread->stack));
    free(TAKE(thread->better));
}

static void begin_wait(struct wait_tracker *waits, struct waiting_thread *thread,
                       enum thread_phase phase, uint64_t time)
{
    thread->phase = phase;
    thread->since = thread->written_until = time;
    if (thread->is_unread || !needs_look(thread))
        return;
    thread->is_unread = true;
    vec_push(&waits->unread, thread->origin.tid);
}

/* The kernel samples a thread just before it reports the switch, but the two rings can cross. */
static void take_stack(struct wait_tracker *waits, struct waiting_thread *thread,
                       const struct live_sample *sample)
{
    const uint64_t time = sample->fields.origin.time;
    if (time < thread->resumed)
        return;
    /* It was running, whatever we took it to be doing. */
    if (time > thread->since)
        set_running(thread, time);
    free(thread->stack);
    thread->stack = read_stack(waits, sample);
    thread->stack->state =
        kernel_names_show_io(waits->stacks->kernel_names, thread->stack->fields.kernel_chain)
            ? WAIT_FOR_IO
            : WAIT_SLEEPING;
}

void waits_attach(struct wait_tracker *waits, uint64_t time)
{
    map_each (entry, &waits->stacks->tracker->tasks.threads) {
        const struct thread *known = entry->value;
        if (known->exit_number || !known->tid)
            continue;
        struct waiting_thread *thread =
            thread_of(waits, (struct sample_id){known->process->pid, known->tid, time});
        set_running(thread, time);
        begin_wait(waits, thread, PHASE_UNSEEN, time);
    }
}

/* Until the next look, nothing is known of any thread. */
static void begin_gap(struct wait_tracker *waits, uint64_t time)
{
    map_each (entry, &waits->threads) {
        struct waiting_thread *thread = entry->value;
        if (thread->phase >= PHASE_BLOCKED)
            end_wait(waits, thread, time);
        set_running(thread, time);
    }
    waits->account.gap_count += !waits->has_gap;
    waits->has_gap = true;
}

/* Events on whole CPUs go on reporting a thread after its exit. */
static bool is_alive(const struct wait_tracker *waits, struct sample_id origin)
{
    const struct thread *known = map_get(&waits->stacks->tracker->tasks.threads, origin.tid);
    return origin.tid && origin.tid != UINT32_MAX && (!known || !known->exit_number);
}

void waits_take(struct wait_tracker *waits, const struct live_sample *sample)
{
    const struct sample_id origin = sample->fields.origin;
    if (sample->kind == LIVE_SWITCHES_LOST)
        begin_gap(waits, origin.time);
    if (waits->has_gap || (!map_get(&waits->threads, origin.tid) && !is_alive(waits, origin)))
        return;
    struct waiting_thread *thread = thread_of(waits, origin);
    if (sample->kind == LIVE_SAMPLE) {
        take_stack(waits, thread, sample);
    } else if (sample->kind == LIVE_RESUMED) {
        if (thread->phase != PHASE_RUNNING)
            end_wait(waits, thread, origin.time);
        set_running(thread, origin.time);
    } else {
        if (thread->phase != PHASE_RUNNING)
            set_running(thread, origin.time);
        begin_wait(waits, thread, sample->kind == LIVE_BLOCKED ? PHASE_BLOCKED : PHASE_PREEMPTED,
                   origin.time);
    }
}

static const struct kept_stack *last_stack_near(const struct waiting_thread *thread,
                                                size_t position, uint64_t epoch)
{
    const bool is_preempted = position == PREEMPTED_CLASS;
    for (size_t step = 0; step <= (is_preempted ? 0 : 2 * NEAR_CLASSES); step++) {
        const size_t other = step % 2 ? position - (step + 1) / 2 : position + step / 2;
        const struct kept_stack *last =
            is_preempted || other < LENGTH_CLASSES ? thread->classes[other].last : NULL;
        if (last && epoch && last->epoch == epoch)
            return last;
    }
    return NULL;
}

/* No later wait will take them on. */
static void write_debts(struct wait_tracker *waits, struct waiting_thread *thread)
{
    const uint64_t epoch = epoch_of(waits, thread->origin.pid);
    for (size_t i = 0; i < COUNT_OF(thread->classes); i++) {
        thread->phase = i == PREEMPTED_CLASS ? PHASE_PREEMPTED : PHASE_BLOCKED;
        thread->classes[i].debt += random_start(waits);
        write_wait(waits, thread, last_stack_near(thread, i, epoch),
                   take_whole_periods(waits, &thread->classes[i].debt));
    }
}

void waits_end_thread(struct wait_tracker *waits, uint32_t tid)
{
    struct waiting_thread *thread = map_remove(&waits->threads, tid);
    if (!thread)
        return;
    write_debts(waits, thread);
    thread_destroy(thread);
}

static void look_at(struct wait_tracker *waits, struct waiting_thread *thread)
{
    const struct host_platform *platform = waits->stacks->platform;
    struct sample_id origin = thread->origin;
    origin.time = platform_time(platform);
    const enum thread_look look =
        blocked_thread_read(&waits->blocked, platform, origin, waits->stack_bytes);
    if (look == LOOK_NOT_WAITING)
        return;
    thread->phase = PHASE_BLOCKED;
    waits->account.forbidden_count += look == LOOK_FORBIDDEN && !thread->stack;
    if (look == LOOK_FORBIDDEN)
        return;
    const struct kept_stack *first = thread->stack;
    struct emitted_sample *fields = &waits->blocked.sample.fields;
    if (first && first->fields.in_kernel) {
        fields->in_kernel = true;
        fields->address = first->fields.address;
        fields->kernel_chain = first->fields.kernel_chain;
    }
    struct kept_stack *stack = read_stack(waits, &waits->blocked.sample);
    stack->state = first ? first->state : waits->blocked.state;
    stack->time = platform_time(platform);
    discard(waits, TAKE(thread->better));
    if (!first || stack_flaws_count(stack->flaws) < stack_flaws_count(first->flaws))
        thread->better = stack;
    else
        discard(waits, stack);
}

uint64_t waits_look(struct wait_tracker *waits, uint64_t time, bool reads_all)
{
    const struct host_platform *platform = waits->stacks->platform;
    if (waits->has_gap)
        waits_attach(waits, time);
    waits->has_gap = false;
    const uint64_t deadline = reads_all ? UINT64_MAX : platform_time(platform) + LOOK_BUDGET;
    const size_t listed = waits->unread.count;
    size_t done = 0;
    for (; done < listed && platform_time(platform) < deadline; done++) {
        const uint32_t tid = waits->unread.items[done];
        struct waiting_thread *thread = map_get(&waits->threads, tid);
        if (!thread)
            continue;
        const bool needs_stack = needs_look(thread);
        thread->is_unread = needs_stack && thread->phase == PHASE_BLOCKED && !reads_all &&
                            time < thread->since + AGE_WORTH_A_LOOK;
        if (thread->is_unread)
            vec_push(&waits->unread, tid);
        else if (needs_stack && waits->stacks->tracker->has_proc)
            look_at(waits, thread);
    }
    waits->unread.count -= done;
    if (done)
        memmove(waits->unread.items, waits->unread.items + done,
                waits->unread.count * sizeof *waits->unread.items);
    return done < listed ? 0 : LOOK_INTERVAL;
}

void waits_save(struct wait_tracker *waits, uint64_t time, bool is_last)
{
    map_each (entry, &waits->threads) {
        struct waiting_thread *thread = entry->value;
        const bool is_waiting = thread->phase >= PHASE_BLOCKED && time > thread->written_until;
        const uint64_t unwritten = time - thread->written_until;
        confirm_stack(waits, thread, time);
        if (is_last) {
            if (is_waiting)
                end_wait(waits, thread, time);
            write_debts(waits, thread);
        } else if (is_waiting && !thread->better && !thread->is_unread &&
                   time - thread->since >= SHORTEST_SAVED &&
                   unwritten >= (time - thread->since) / SAVED_SHARE) {
            write_wait(waits, thread, thread->stack, unwritten);
            thread->written_until = time;
        }
    }
}

void wait_tracker_deinit(struct wait_tracker *waits)
{
    map_each (entry, &waits->threads)
        thread_destroy(entry->value);
    map_deinit(&waits->threads);
    vec_free(&waits->unread);
    blocked_thread_deinit(&waits->blocked);
}
