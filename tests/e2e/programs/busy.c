/* Two named threads and a child process, each busy for about argv[1] milliseconds. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long cpu_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

__attribute__((noinline)) static void spin(long milliseconds)
{
    while (cpu_milliseconds() < milliseconds)
        for (volatile int i = 0; i < 100000; i++)
            ;
}

static void *work(void *milliseconds)
{
    pthread_setname_np(pthread_self(), "worker");
    spin(*(const long *)milliseconds);
    return NULL;
}

int main(int argc, char **argv)
{
    long milliseconds = argc > 1 ? atol(argv[1]) : 100;
    if (fork() == 0) {
        spin(milliseconds);
        return 0;
    }
    pthread_t thread;
    pthread_create(&thread, NULL, work, &milliseconds);
    spin(milliseconds);
    pthread_join(thread, NULL);
    wait(NULL);
    return 0;
}
