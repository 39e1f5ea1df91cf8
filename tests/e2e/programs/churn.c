/*
 * Usage: churn SCRIPT
 * Loads libraries and generates code, as the words of SCRIPT say. Each is STEP or STEP=ARGUMENT.
 *
 * It labels its own samples: code that was given the label N is only ever called by caller_N, and
 * its name ends in _N. So a stack shows whether its name is right.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096
#define TURNS 20000

/* A loop that counts its argument down, in a frame of the usual kind. */
#if defined(__x86_64__)
static const uint8_t loop_code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xcf, 0x75, 0xfc, 0x5d, 0xc3};
#else
static const uint32_t loop_code[] = {0xa9bf7bfd, 0x910003fd, 0x71000400,
                                     0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
#endif

static void (*code)(int);
static int label;
static void *library, *page;
static FILE *map, *dump;

#define CALLER(n)                                                                                  \
    static __attribute__((noipa)) void caller_##n(void)                                            \
    {                                                                                              \
        code(TURNS);                                                                               \
        __asm__ volatile("");                                                                      \
    }
/* clang-format off */
CALLER(0) CALLER(1) CALLER(2) CALLER(3) CALLER(4) CALLER(5) CALLER(6) CALLER(7)
static void (*const callers[])(void) = {caller_0, caller_1, caller_2, caller_3,
                                        caller_4, caller_5, caller_6, caller_7};
/* clang-format on */

static void check(int is_fine, const char *what)
{
    if (is_fine)
        return;
    perror(what);
    exit(1);
}

static uint64_t nanos(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void set_label(const char *number)
{
    label = atoi(number);
}

static void run(const char *millis)
{
    const uint64_t end = nanos(CLOCK_THREAD_CPUTIME_ID) + atof(millis) * 1e6;
    do
        callers[label]();
    while (nanos(CLOCK_THREAD_CPUTIME_ID) < end);
}

static char *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "r");
    check(file && fseek(file, 0, SEEK_END) == 0, path);
    *size = ftell(file);
    rewind(file);
    char *bytes = calloc(1, *size + 1);
    *size = fread(bytes, 1, *size, file);
    fclose(file);
    return bytes;
}

/* Runs until the recorder has written this text, however long a busy machine makes that. */
static void run_until_recorded(const char *text)
{
    for (int tries = 0; tries < 400; tries++) {
        run("50");
        size_t size;
        char *recording = read_file("perfport.data", &size);
        const int is_there = memmem(recording, size, text, strlen(text)) != NULL;
        free(recording);
        if (is_there)
            return;
    }
    fprintf(stderr, "%s was never recorded\n", text);
    exit(1);
}

static void load(const char *path)
{
    library = dlopen(path, RTLD_NOW);
    check(library != NULL, dlerror());
    code = dlsym(library, "enter");
}

static void unload(const char *unused)
{
    dlclose(library);
}

/* In place, as cp does. */
static void install_plugin(const char *path)
{
    size_t size;
    char *bytes = read_file(path, &size);
    FILE *file = fopen("plugin.so", "w");
    check(file && fwrite(bytes, size, 1, file) == 1 && fclose(file) == 0, "plugin.so");
    free(bytes);
}

/* In anonymous memory, in a memfd, or in the file of this name. */
static void generate(const char *home)
{
    const int fd = !*home                       ? -1
                   : strcmp(home, "memfd") == 0 ? memfd_create("code", 0)
                                                : open(home, O_RDWR | O_CREAT, 0600);
    check(fd < 0 || ftruncate(fd, PAGE) == 0, home);
    page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
                fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
    check(page != MAP_FAILED, "mmap");
    memcpy(page, loop_code, sizeof loop_code);
    __builtin___clear_cache(page, (char *)page + sizeof loop_code);
    code = page;
}

/* Moves on to an address of the page that may or may not have been used before. */
static void use_slot(const char *number)
{
    char *slot = (char *)page + 64 * atoi(number);
    memcpy(slot, loop_code, sizeof loop_code);
    __builtin___clear_cache(slot, slot + sizeof loop_code);
    code = (void *)slot;
}

/* The link lets a test find the map, and remove it. */
static void start_map(const char *unused)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    if (map)
        fclose(map);
    map = fopen(path, "w");
    check(map != NULL, path);
    if (access(path + strlen("/tmp/"), F_OK) != 0)
        check(symlink(path, path + strlen("/tmp/")) == 0, "symlink");
}

static void list_function(const char *name)
{
    fprintf(map, "%lx %zx %s_%d\n", (unsigned long)code, sizeof loop_code, name, label);
    fflush(map);
}

static void list_idle_functions(const char *count)
{
    static long serial;
    for (long i = 0, end = atol(count); i < end; i++)
        fprintf(map, "%lx 40 JS:*idle%ld /srv/app/node_modules/idle.js:1\n", 0x10000000 + 64 * i,
                serial++);
    fflush(map);
}

static void flush_dump(const char *unused)
{
    fflush(dump);
}

/* Like V8's, it reaches its file only when it is flushed. */
static void start_dump(const char *unused)
{
    char path[64];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    dump = fopen(path, "w+");
    check(dump != NULL, path);
    setvbuf(dump, malloc(1 << 20), _IOFBF, 1 << 20);
    const struct {
        uint32_t magic, version, size, machine, unused, pid;
        uint64_t time, flags;
    } header = {0x4a695444, 1, sizeof header, .pid = getpid(), .time = nanos(CLOCK_MONOTONIC)};
    fwrite(&header, sizeof header, 1, dump);
    fflush(dump);
    mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
}

static void dump_function(const char *name)
{
    static uint64_t index;
    char full_name[64];
    const size_t name_size = snprintf(full_name, sizeof full_name, "%s_%d", name, label) + 1;
    const struct {
        uint32_t id, size;
        uint64_t time;
        uint32_t pid, tid;
        uint64_t mapping, address, code_size, index;
    } record = {.size = sizeof record + name_size + sizeof loop_code,
                .time = nanos(CLOCK_MONOTONIC),
                .pid = getpid(),
                .mapping = (uintptr_t)code,
                .address = (uintptr_t)code,
                .code_size = sizeof loop_code,
                .index = index++};
    fwrite(&record, sizeof record, 1, dump);
    fwrite(full_name, name_size, 1, dump);
    fwrite(loop_code, sizeof loop_code, 1, dump);
}

/* The recorder is the parent of the command that it runs. */
static void stop_recorder(const char *unused)
{
    kill(getppid(), SIGSTOP);
}

static void continue_recorder(const char *unused)
{
    kill(getppid(), SIGCONT);
}

/* More changes than the kernel's buffers hold. */
static void flood(const char *unused)
{
    for (int i = 0; i < 10000; i++)
        munmap(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE);
}

static void wait_for_a_line(const char *unused)
{
    puts("ready");
    fflush(stdout);
    getchar();
}

/* A child plays the steps up to "exit", and then the parent goes on from there. */
static void branch(const char *unused)
{
    if (fork() == 0)
        return;
    int status;
    check(wait(&status) > 0 && status == 0, "child");
    while (strcmp(strtok(NULL, " \n"), "exit") != 0)
        continue;
}

static void leave(const char *unused)
{
    exit(0);
}

static void play(const char *name, const char *argument)
{
    static const struct {
        const char *name;
        void (*play)(const char *argument);
    } steps[] = {{"label", set_label},
                 {"run", run},
                 {"until", run_until_recorded},
                 {"load", load},
                 {"unload", unload},
                 {"install", install_plugin},
                 {"generate", generate},
                 {"slot", use_slot},
                 {"map", start_map},
                 {"list", list_function},
                 {"idle", list_idle_functions},
                 {"dump", start_dump},
                 {"log", dump_function},
                 {"flush", flush_dump},
                 {"stop", stop_recorder},
                 {"continue", continue_recorder},
                 {"flood", flood},
                 {"wait", wait_for_a_line},
                 {"fork", branch},
                 {"exit", leave}};
    size_t i = 0;
    while (strcmp(steps[i].name, name) != 0)
        check(++i < sizeof steps / sizeof *steps, name);
    steps[i].play(argument);
}

int main(int argc, char **argv)
{
    size_t size;
    for (char *word = strtok(read_file(argv[1], &size), " \n"); word; word = strtok(NULL, " \n")) {
        char *argument = strchrnul(word, '=');
        if (*argument)
            *argument++ = '\0';
        play(word, argument);
    }
    return 0;
}
