/* A library for churn.c. Each LABEL gives another function, work_LABEL, at the same offset. */
#define JOINED(a, b) a##b
#define WORK(label) JOINED(work_, label)

/* The label is in the code too, since that is all that identifies a file with no build ID. */
static __attribute__((noipa)) void WORK(LABEL)(int count)
{
    for (volatile int left = count + LABEL + 1; left;)
        left--;
}

void enter(int count)
{
    WORK(LABEL)(count);
    __asm__ volatile("");
}
