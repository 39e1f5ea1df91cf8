/* The C half of called_from_c.go. */
#include <pthread.h>

#define KEEP __attribute__((noipa))

void inGo(void);

static volatile long sink;

static KEEP void spin(void)
{
    for (int i = 0; i < 1000000; i++)
        sink += i;
}

static KEEP void in_c(void)
{
    inGo();
    spin();
    sink++;
}

/* Its frame reaches past the end that Go guesses for the stack. */
KEEP void outer(void)
{
    volatile char frame[3000] = {0};
    for (int i = 0; i < 300; i++)
        in_c();
    sink += frame[0];
}

static KEEP void *thread_main(void *unused)
{
    outer();
    sink++;
    return unused;
}

void in_new_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, thread_main, NULL);
    pthread_join(thread, NULL);
}
