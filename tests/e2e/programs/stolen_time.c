/*
 * Usage: stolen_time SECONDS DEPTH RATE...
 * After a line of input, a thread DEPTH frames deep reads the clock for SECONDS. For a sampler at
 * each RATE, it prints how many microseconds one sample takes away from it: the median of the
 * interruptions that follow another by exactly that period.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SHORTEST_GAP_NANOS 500
/* A hypervisor may take its share of one interrupt in two pieces. */
#define SAME_INTERRUPT_NANOS 20000
#define TOLERANCE_NANOS 2000
#define MOST_GAPS 1000000

static struct gap {
    int64_t start, end, length;
} gaps[MOST_GAPS];
static size_t gap_count;
static int64_t duration;

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static void add_gap(int64_t start, int64_t end)
{
    if (!gap_count || start - gaps[gap_count - 1].end > SAME_INTERRUPT_NANOS)
        gaps[gap_count++].start = start;
    gaps[gap_count - 1].end = end;
    gaps[gap_count - 1].length += end - start;
}

static void watch(void)
{
    for (int64_t last = now(), end = last + duration; last < end && gap_count < MOST_GAPS;) {
        const int64_t time = now();
        if (time - last > SHORTEST_GAP_NANOS)
            add_gap(last, time);
        last = time;
    }
}

static __attribute__((noipa)) void *descend(void *depth)
{
    volatile char frame[100];
    frame[0] = 0;
    depth ? (void)descend((char *)depth - 1) : watch();
    return (char *)NULL + frame[0];
}

static int compare(const void *left, const void *right)
{
    return (*(const int64_t *)left > *(const int64_t *)right) -
           (*(const int64_t *)left < *(const int64_t *)right);
}

static double median_micros(int64_t period)
{
    static int64_t lengths[MOST_GAPS];
    size_t count = 0;
    for (size_t i = 0, earlier = 0; i < gap_count; i++) {
        while (gaps[i].start - gaps[earlier].start > period + TOLERANCE_NANOS)
            earlier++;
        if (gaps[i].start - gaps[earlier].start >= period - TOLERANCE_NANOS)
            lengths[count++] = gaps[i].length;
    }
    qsort(lengths, count, sizeof *lengths, compare);
    if (count < (size_t)(duration / period / 4)) {
        fprintf(stderr, "too few interruptions every %.0f us: is it being sampled?\n",
                period / 1e3);
        exit(1);
    }
    return lengths[count / 2] / 1e3;
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    duration = atof(argv[1]) * 1e9;
    getchar();
    pthread_t thread;
    pthread_create(&thread, NULL, descend, (char *)NULL + atol(argv[2]));
    pthread_join(thread, NULL);
    for (int i = 3; i < argc; i++)
        printf("%.2f\n", median_micros(1000000000 / atol(argv[i])));
}
