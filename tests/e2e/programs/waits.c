/* Threads that wait in known places. Each scene prints what its own clock says, as NAME
 * NANOSECONDS. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define POOL_THREADS 12
#define PAGE 4096

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t both;
static int there[2], back[2];
static volatile long sink;

static int64_t nanos_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* The time that the thread has spent off the CPU, from some start. */
static int64_t waited(void)
{
    return nanos_on(CLOCK_MONOTONIC) - nanos_on(CLOCK_THREAD_CPUTIME_ID);
}

#define NAPPER(name)                                                                               \
    KEEP static int64_t name(long micros)                                                          \
    {                                                                                              \
        const int64_t before = waited();                                                           \
        nanosleep(&(struct timespec){0, micros * 1000}, NULL);                                     \
        return waited() - before;                                                                  \
    }
NAPPER(long_nap)
NAPPER(short_nap)
NAPPER(other_nap)

KEEP static void spin(double seconds)
{
    const int64_t end = nanos_on(CLOCK_THREAD_CPUTIME_ID) + (int64_t)(seconds * 1e9);
    while (nanos_on(CLOCK_THREAD_CPUTIME_ID) < end)
        for (int i = 0; i < 20000; i++)
            sink += i;
}

KEEP static void naps(int count)
{
    int64_t longs = 0, shorts = 0, others = 0;
    for (int i = 0; i < count; i++) {
        shorts += short_nap(200);
        others += other_nap(200);
        longs += i % 500 ? 0 : long_nap(50000);
    }
    printf("long_nap %lld\nshort_nap %lld\nother_nap %lld\n", (long long)longs, (long long)shorts,
           (long long)others);
}

KEEP static void *await_work(void *unused)
{
    pthread_setname_np(pthread_self(), "pool");
    pthread_mutex_lock(&first);
    while (!unused)
        pthread_cond_wait(&never, &first);
    return NULL;
}

KEEP static void pool(double seconds)
{
    pthread_t thread;
    for (int i = 0; i < POOL_THREADS; i++)
        pthread_create(&thread, NULL, await_work, NULL);
    printf("long_nap %lld\n", (long long)long_nap((long)(seconds * 1e6)));
    spin(0.05);
}

KEEP static void take_both(pthread_mutex_t *held, pthread_mutex_t *wanted)
{
    char scratch[300];
    pthread_mutex_lock(held);
    snprintf(scratch, sizeof scratch, "%d", pthread_barrier_wait(&both));
    pthread_mutex_lock(wanted);
    puts(scratch);
}

KEEP static void *move_left(void *unused)
{
    take_both(&first, &second);
    return unused;
}

KEEP static void *move_right(void *unused)
{
    take_both(&second, &first);
    return unused;
}

KEEP static void deadlock(void)
{
    pthread_t left, right;
    pthread_barrier_init(&both, NULL, 3);
    pthread_create(&left, NULL, move_left, NULL);
    pthread_create(&right, NULL, move_right, NULL);
    pthread_barrier_wait(&both);
    puts("stuck");
    fflush(stdout);
    pthread_join(left, NULL);
    sink++;
}

KEEP static void *echo(void *unused)
{
    for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
        continue;
    return unused;
}

static void stay_on_this_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

/* Each round is two switches. */
KEEP static void ping_pong(long rounds, long work)
{
    pthread_t thread;
    if (pipe(there) || pipe(back))
        exit(1);
    stay_on_this_cpu();
    pthread_create(&thread, NULL, echo, NULL);
    const int64_t start = nanos_on(CLOCK_MONOTONIC);
    for (char byte = 0; rounds-- && write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1;)
        for (long i = 0; i < work; i++)
            sink += i;
    printf("ping_pong %lld\n", (long long)(nanos_on(CLOCK_MONOTONIC) - start));
    printf("long_nap %lld\n", (long long)long_nap(200000));
}

KEEP static void crowd(double seconds)
{
    stay_on_this_cpu();
    const pid_t child = fork();
    const int64_t before = waited();
    spin(seconds);
    if (child)
        printf("spin %lld\n", (long long)(waited() - before));
}

KEEP static void save_pages(int count)
{
    static const char page[PAGE];
    const int fd = open("pages", O_WRONLY | O_CREAT, 0600);
    while (count-- && write(fd, page, sizeof page) > 0)
        fsync(fd);
    sink++;
}

KEEP static void touch_pages(int count)
{
    for (int i = 0; i < count; i++)
        *(volatile char *)malloc(PAGE) = 1;
}

/* The kernel's copy of a stack ends at the first page that was never touched. */
KEEP static void nap_below_a_buffer(void)
{
    volatile char buffer[16 * PAGE];
    buffer[0] = 0;
    sink += long_nap(400000) + buffer[0];
}

int main(int count, char **words)
{
    const char *scene = count > 1 ? words[1] : "";
    const double amount = count > 2 ? atof(words[2]) : 0;
    if (strcmp(scene, "naps") == 0)
        naps((int)amount);
    else if (strcmp(scene, "pool") == 0)
        pool(amount);
    else if (strcmp(scene, "deadlock") == 0)
        deadlock();
    else if (strcmp(scene, "ping-pong") == 0)
        ping_pong((long)amount, count > 3 ? atol(words[3]) : 0);
    else if (strcmp(scene, "crowd") == 0)
        crowd(amount);
    else if (strcmp(scene, "save") == 0)
        save_pages((int)amount);
    else if (strcmp(scene, "buffer") == 0)
        nap_below_a_buffer();
    else if (strcmp(scene, "touch") == 0)
        touch_pages((int)amount);
    else
        return 2;
    return 0;
}
