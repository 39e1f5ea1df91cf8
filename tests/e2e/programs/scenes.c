/*
 * Usage: scenes SCENE SECONDS [NUMBER]
 * Call trees that are hard to record. Each burns SECONDS of CPU time, however busy the machine is.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/bpf.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#ifndef HOT
#define HOT hot_leaf
#endif

static double seconds;
static long number;
static volatile unsigned sink;

static double cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

struct stopwatch {
    double last, shortest_step, total;
};

/* While a hypervisor holds the machine up, a thread's clock runs on, and no timer can sample it. */
static double after_step(struct stopwatch *watch)
{
    const double now = cpu_time(), step = now - watch->last;
    watch->last = now;
    watch->shortest_step = step < watch->shortest_step ? step : watch->shortest_step;
    const double most = 4 * watch->shortest_step + 0.003;
    return watch->total += step < most ? step : most;
}

#define FOR_SECONDS(step)                                                                          \
    for (struct stopwatch watch = {cpu_time(), seconds}; watch.total < seconds;                    \
         after_step(&watch))                                                                       \
    step

static KEEP void HOT(void)
{
    for (int i = 0; i < 300000; i++)
        sink += i;
}

static KEEP void burn(void)
{
    FOR_SECONDS(HOT());
}

static KEEP void recurse(long depth)
{
    volatile char frame[200];
    frame[0] = 0;
    depth > 1 ? recurse(depth - 1) : burn();
    sink += frame[0];
}

static KEEP void deep(void)
{
    recurse(number);
}

/* The pages of the buffer are never touched, so they cannot be read. */
static KEEP void sparse(void)
{
    volatile char buffer[40 * 1024];
    buffer[0] = 0;
    burn();
    sink += buffer[0];
}

static KEEP void recurse_widely(long depth)
{
    char frame[200 * 1024];
    memset(frame, 1, sizeof frame);
    __asm__ volatile("" : : "r"(frame) : "memory");
    depth > 1 ? recurse_widely(depth - 1) : burn();
    sink += frame[0];
}

/* Each of three frames is larger than any copy of the stack. */
static KEEP void wide(void)
{
    recurse_widely(3);
    sink++;
}

static KEEP void in_kernel(void)
{
    static char buffer[1 << 20];
    const int fd = open("/dev/zero", O_RDONLY);
    FOR_SECONDS(sink += read(fd, buffer, sizeof buffer));
}

static void ask_often(void)
{
    struct timespec now;
    for (int i = 0; i < 20000; i++)
        clock_getres(CLOCK_MONOTONIC_COARSE, &now);
}

static KEEP void in_vdso(void)
{
    FOR_SECONDS(ask_often());
}

/* Loads a program that is attached to nothing, and has the kernel run it on a packet of zeros. */
static KEEP void in_bpf(void)
{
    static struct bpf_insn code[2000];
    static char packet[64];
    const size_t count = sizeof code / sizeof *code;
    code[0] = (struct bpf_insn){BPF_ALU | BPF_MOV | BPF_K, .imm = 1};
    for (size_t i = 1; i < count - 1; i++)
        code[i] = (struct bpf_insn){BPF_ALU | BPF_MUL | BPF_K, .imm = 3};
    code[count - 1] = (struct bpf_insn){BPF_JMP | BPF_EXIT};
    static union bpf_attr load = {.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
                                  .prog_name = "hot_program"},
                          trial;
    load.insns = (uintptr_t)code;
    load.insn_cnt = count;
    load.license = (uintptr_t) "Apache-2.0";
    trial.test.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);
    trial.test.data_in = (uintptr_t)packet;
    trial.test.data_size_in = sizeof packet;
    trial.test.repeat = 1000;
    FOR_SECONDS(syscall(SYS_bpf, BPF_PROG_TEST_RUN, &trial, sizeof trial));
}

static KEEP void handler(int signal_number)
{
    burn();
    sink += signal_number;
}

static KEEP void in_handler(void)
{
    signal(SIGUSR1, handler);
    sink += raise(SIGUSR1);
}

static void wait_for_a_line(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
}

static pthread_barrier_t start;

static KEEP void *thread_main(void *name)
{
    pthread_setname_np(pthread_self(), name);
    pthread_barrier_wait(&start);
    burn();
    return NULL;
}

/* Two threads and a child process. With NUMBER, the first thread is made before a line is read. */
static KEEP void family(void)
{
    pthread_t early, late;
    pthread_barrier_init(&start, NULL, 2);
    pthread_create(&early, NULL, thread_main, "early");
    if (number)
        wait_for_a_line();
    pthread_create(&late, NULL, thread_main, "late");
    if (fork() == 0) {
        pthread_setname_np(pthread_self(), "child");
        burn();
        _exit(0);
    }
    wait(NULL);
    pthread_join(early, NULL);
    pthread_join(late, NULL);
}

static KEEP void waiting(void)
{
    wait_for_a_line();
    burn();
    sink++;
}

/* Generated code: a loop that counts its argument down, in a frame of the usual kind. */
#if defined(__x86_64__)
static const uint8_t loop_code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xcf, 0x75, 0xfc, 0x5d, 0xc3};
#elif defined(__aarch64__)
static const uint32_t loop_code[] = {0xa9bf7bfd, 0x910003fd, 0x71000400,
                                     0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
#else
static const uint32_t loop_code[] = {0xe2500001, 0x1afffffd, 0xe12fff1e};
#endif

static void *generate(void)
{
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop_code, sizeof loop_code);
    __builtin___clear_cache(code, code + sizeof loop_code);
    return code;
}

static KEEP void run_generated(void *code)
{
    void (*const loop)(int) = code;
    FOR_SECONDS(loop(1000000));
}

static void write_map(void *code, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "a");
    fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof loop_code, name);
    fclose(map);
}

/* With NUMBER, the map is written only at the end, as a JVM may do. */
static KEEP void jit_map(void)
{
    void *code = generate();
    if (!number)
        write_map(code, "JS:*hot loop");
    run_generated(code);
    if (number)
        write_map(code, "JS:*hot loop");
}

static void dump_load(int fd, void *code, const char name[8], uint64_t index)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    struct {
        uint32_t id, size;
        uint64_t time;
        uint32_t pid, tid;
        uint64_t mapping, address, code_size, index;
        char name[8];
    } load = {0,
              sizeof load + sizeof loop_code,
              now.tv_sec * 1000000000ULL + now.tv_nsec,
              getpid(),
              getpid(),
              (uintptr_t)code,
              (uintptr_t)code,
              sizeof loop_code,
              index};
    memcpy(load.name, name, sizeof load.name);
    sink += write(fd, &load, sizeof load) + write(fd, loop_code, sizeof loop_code);
}

/* One address holds "first" and then "second". */
static KEEP void jit_dump(void)
{
    char path[64];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    const int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    const uint32_t header[10] = {0x4a695444, 1, sizeof header};
    sink += write(fd, header, sizeof header);
    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    void *code = generate();
    dump_load(fd, code, "first\0\0", 1);
    run_generated(code);
    dump_load(fd, code, "second\0", 2);
    run_generated(code);
    sink += unlink(path);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"burn", burn},         {"deep", deep},        {"sparse", sparse},
                  {"vdso", in_vdso},      {"kernel", in_kernel}, {"handler", in_handler},
                  {"family", family},     {"waiting", waiting},  {"jit-map", jit_map},
                  {"jit-dump", jit_dump}, {"bpf", in_bpf},       {"wide", wide}};
    for (size_t i = 0; argc > 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            seconds = atof(argv[2]);
            number = argc > 3 ? atol(argv[3]) : 0;
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
