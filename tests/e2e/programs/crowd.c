/*
 * Usage: crowd THREADS
 * A busy thread in the middle of this many idle ones. It runs until it is killed.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define STACK_BYTES (128 * 1024)

static void *idle(void *unused)
{
    for (;;)
        pause();
}

static void *spin(void *unused)
{
    for (volatile unsigned turns = 0;;)
        turns++;
}

int main(int argc, char **argv)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    pthread_t thread;
    const int count = atoi(argv[1]);
    for (int i = 0; i <= count; i++)
        if (pthread_create(&thread, &small, i == count / 2 ? spin : idle, NULL) != 0)
            return 1;
    puts("ready");
    fflush(stdout);
    idle(NULL);
}
