/*
 * Spends its time under each thing that makes unwinding hard: a signal handler, a function that
 * does not return, a frame of varying size, a callback from libc, and a second thread.
 *
 * With SNAPSHOTS defined it also samples itself, for architectures that run only under qemu-user,
 * and writes to standard output: the bounds of its code, the address that signal handlers return
 * to, and then for each sample the registers in perf's order and STACK_BYTES of stack. All numbers
 * have 64 bits and the program's byte order.
 */
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static volatile int rounds_left;
static volatile unsigned sink;

static KEEP int compare(const void *a, const void *b)
{
    for (int i = 0; i < 30; i++)
        sink += (unsigned)i;
    return *(const int *)a - *(const int *)b;
}

static KEEP void sort_some(int count)
{
    int *numbers = alloca(count * sizeof *numbers);
    for (int i = 0; i < count; i++)
        numbers[i] = (int)(sink * (unsigned)i % 1000);
    qsort(numbers, count, sizeof *numbers, compare);
    sink += (unsigned)numbers[0];
}

static KEEP void work(void)
{
    while (rounds_left > 0) {
        sort_some(40 + (int)(sink % 8));
#ifndef SNAPSHOTS
        rounds_left--;
#endif
    }
}

#ifdef SNAPSHOTS
#define ROUNDS 60
#define REGISTERS 34
#define STACK_BYTES 16384
extern char __executable_start[], etext[];
static char signal_stack[2][1 << 17];

static void put(const void *bytes, size_t size)
{
    if (write(STDOUT_FILENO, bytes, size) != (ssize_t)size)
        _exit(1);
}

/* Returns the stack pointer. */
static uintptr_t read_registers(const mcontext_t *context, uint64_t *registers)
{
#if defined __aarch64__
    memcpy(registers, context->regs, 33 * sizeof *registers);
    return context->sp;
#elif defined __arm__
    for (int i = 0; i < 16; i++)
        registers[i] = (&context->arm_r0)[i];
    return context->arm_sp;
#elif defined __s390x__
    static const int floating = 16;
    memcpy(registers, context->gregs, sizeof context->gregs);
    memcpy(registers + floating, context->fpregs.fprs, sizeof context->fpregs.fprs);
    registers[33] = context->psw.addr;
    return context->gregs[15];
#elif defined __riscv
    memcpy(registers, context->__gregs, sizeof context->__gregs);
    return context->__gregs[REG_SP];
#endif
}

static __thread uintptr_t stack_top;

static void on_tick(int number, siginfo_t *information, void *context)
{
    static char stack[STACK_BYTES];
    uint64_t registers[REGISTERS] = {0};
    const uintptr_t sp = read_registers(&((ucontext_t *)context)->uc_mcontext, registers);
    if (rounds_left <= 0 || !stack_top)
        return;
    memcpy(stack, (const void *)sp, stack_top - sp < STACK_BYTES ? stack_top - sp : STACK_BYTES);
    put(registers, sizeof registers);
    put(stack, sizeof stack);
    rounds_left--;
}

static void allow_ticks(int how)
{
    sigset_t ticks;
    sigemptyset(&ticks);
    sigaddset(&ticks, SIGALRM);
    pthread_sigmask(how, &ticks, NULL);
}

static void sample_this_thread(int number, const void *top)
{
    sigaltstack(&(stack_t){.ss_sp = signal_stack[number], .ss_size = sizeof signal_stack[0]}, NULL);
    stack_top = (uintptr_t)top;
    allow_ticks(SIG_UNBLOCK);
}

static void start_ticks(const void *handler_return)
{
    const uint64_t header[] = {(uintptr_t)__executable_start, (uintptr_t)etext,
                               (uintptr_t)handler_return};
    put(header, sizeof header);
    sigaction(SIGALRM,
              &(struct sigaction){.sa_sigaction = on_tick,
                                  .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART},
              NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1500}, {0, 1500}}, NULL);
}
#else
#define ROUNDS 20000
#define allow_ticks(how)
#define sample_this_thread(number, top)
#define start_ticks(handler_return)
#endif

static KEEP void in_handler(int number)
{
    start_ticks(__builtin_return_address(0));
    rounds_left = ROUNDS;
    work();
    sink++;
}

static KEEP void *in_thread(void *unused)
{
    /* The thread's own descriptor lies at the top of its stack. */
    sample_this_thread(1, (const void *)pthread_self());
    rounds_left = ROUNDS;
    work();
    return NULL;
}

static KEEP _Noreturn void never_returns(void)
{
    signal(SIGUSR1, in_handler);
    raise(SIGUSR1);
    allow_ticks(SIG_BLOCK);
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    exit(0);
}

int main(int argc, char **argv)
{
    sample_this_thread(0, argv);
    never_returns();
}
